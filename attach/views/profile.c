#include "attach/views/profile.h"

#include "agent/shared/clock.h"
#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/base/lines.h"
#include "attach/views/holder_sums.h"
#include "attach/views/stable_name.h"

void profile_init(struct profile *profile)
{
    *profile = (struct profile){ 0 };
    sh_new_arena(profile->names);
    arrput(profile->nodes, (struct profile_node){ .frame.name = profile_name(profile, "all", 3) });
    arrput(profile->sums, (struct node_sums){ 0 });
}

static void free_event(struct profile *profile)
{
    free(profile->events[SIDE_MAIN]);
    free(profile->events[SIDE_BASE]);
    about_free(&profile->abouts[SIDE_MAIN]);
    about_free(&profile->abouts[SIDE_BASE]);
    shfree(profile->names);
    arrfree(profile->nodes);
    index_table_free(&profile->children);
    arrfree(profile->sums);
    arrfree(profile->waits);
    free(profile->chosen_jvm.main);
    arrfree(profile->samples);
    arrfree(profile->gaps);
    hmfree(profile->holders);
    hmfree(profile->threads);
    free_strings(profile->sources);
}

void profile_free(struct profile *profile)
{
    for (struct profile *other; (other = profile->next_event); free(other)) {
        profile->next_event = other->next_event;
        free_event(other);
    }
    free_event(profile);
}

uint32_t profile_name(struct profile *profile, const char *name, size_t size)
{
    char escaped[JAVA_NAME_MAX + 1];
    size = escape_name(escaped, JAVA_NAME_MAX, name, size, ESCAPE_TEXT);
    /* Ours have none, but a thread's name or another tool's map may. It would split a folded stack. */
    replace_byte(escaped, size, ';', ':');
    /* A name that is known is stable already, and most are known. */
    if (profile->is_comparison && shgeti(profile->names, escaped) < 0)
        make_name_stable(escaped);
    /* Alone on a folded line, a blank name would be trimmed away, and leave only the count. */
    if (lines_is_blank(escaped))
        stpcpy(escaped, "[blank]");
    ptrdiff_t index = shgeti(profile->names, escaped);
    if (index >= 0)
        return (uint32_t)index;
    shput(profile->names, escaped, true);
    return (uint32_t)shlen(profile->names) - 1;
}

static uint32_t add_node(struct profile *profile, uint32_t parent, struct profile_frame frame)
{
    arrput(profile->nodes, ((struct profile_node){ frame, parent }));
    if (!profile->keeps_samples)
        arrput(profile->sums, (struct node_sums){ 0 });
    return (uint32_t)arrlenu(profile->nodes) - 1;
}

static uint32_t later_child_of(struct profile *profile, uint32_t parent, struct profile_frame frame)
{
    uint64_t bits = profile_frame_bits(frame);
    struct index_search search = index_search(&profile->children, index_hash(bits, parent));
    while (index_search_next(&search)) {
        const struct profile_node *node = &profile->nodes[search.index];
        if (node->parent == parent && profile_frame_bits(node->frame) == bits)
            return search.index;
    }
    uint32_t child = add_node(profile, parent, frame);
    index_table_add(&profile->children, search.hash, child);
    return child;
}

static inline uint32_t child_of(struct profile *profile, uint32_t parent, struct profile_frame frame)
{
    uint32_t first = profile->nodes[parent].first_child;
    if (first)
        return profile_frame_bits(profile->nodes[first].frame) == profile_frame_bits(frame)
                   ? first
                   : later_child_of(profile, parent, frame);
    first = add_node(profile, parent, frame);
    return profile->nodes[parent].first_child = first;
}

uint32_t profile_child(struct profile *profile, uint32_t parent, struct profile_frame frame)
{
    return child_of(profile, parent, frame);
}

const char *profile_unit_name(const struct profile *profile, enum side side)
{
    return profile->events[side] ? count_unit_name(profile->units[side]) : "count";
}

static void add_wait(struct profile *profile, uint32_t *index, enum sample_state state, double weight)
{
    if (!*index) {
        arrput(profile->waits, (struct state_sums){ 0 });
        *index = (uint32_t)arrlen(profile->waits);
    }
    profile->waits[*index - 1].by_state[state] += weight;
}

static void add_to_totals(struct profile *profile, enum side side, double weight, enum sample_state state)
{
    profile->totals[side] += weight;
    profile->idle[side] += state == STATE_IDLE ? weight : 0;
}

void profile_keep(struct profile *profile, enum side side, uint32_t leaf, double weight,
                  enum sample_state state, struct time_span span)
{
    add_to_totals(profile, side, weight, state);
    if (side == SIDE_BASE)
        span = (struct time_span){ 0 };
    arrput(profile->samples,
           ((struct kept_sample){ span.start, weight, leaf,
                                  (uint32_t)((span.length + MILLISECOND - 1) / MILLISECOND) }));
}

uint32_t profile_add(struct profile *profile, enum side side, const struct profile_frame *frames,
                     size_t depth, double weight, uint32_t group, struct time_span span)
{
    uint32_t node = 0;
    enum sample_state state = group % GROUP_IS_BASE;
    if (profile->keeps_samples) {
        node =
            child_of(profile, 0, (struct profile_frame){ group | (side == SIDE_BASE ? GROUP_IS_BASE : 0) });
        for (size_t i = 0; i < depth; i++)
            node = child_of(profile, node, frames[i]);
        profile_keep(profile, side, node, weight, state, span);
        return node;
    }
    add_to_totals(profile, side, weight, state);
    for (size_t i = 0; i < depth; i++) {
        node = child_of(profile, node, (struct profile_frame){ frames[i].name });
        profile->sums[node].kinds[frames[i].kind] += (float)weight;
    }
    profile->sums[node].self[side] += weight;
    if (state != STATE_RUNNING)
        add_wait(profile, &profile->sums[node].waits[side], state, weight);
    return node;
}

static int compare_names(const void *a, const void *b, void *context)
{
    const struct profile *profile = context;
    return strcmp(profile->names[*(const uint32_t *)a].key, profile->names[*(const uint32_t *)b].key);
}

/* Sorts the names, not the nodes, which are many more: each name then links its nodes to their parents. */
void profile_sort(struct profile *profile)
{
    size_t name_count = shlenu(profile->names);
    uint32_t *order = must_calloc(name_count, sizeof(*order)),
             *first_with_name = must_calloc(name_count, sizeof(*order));
    for (uint32_t i = 0; i < name_count; i++)
        order[i] = i;
    qsort_r(order, name_count, sizeof(*order), compare_names, profile);

    struct profile_node *nodes = profile->nodes;
    for (uint32_t node = 1; node < arrlenu(nodes); node++) {
        nodes[nodes[node].parent].first_child = 0;
        nodes[node].next_sibling = first_with_name[nodes[node].frame.name];
        first_with_name[nodes[node].frame.name] = node;
    }
    for (size_t i = name_count; i-- > 0;) {
        for (uint32_t node = first_with_name[order[i]], next; node; node = next) {
            next = nodes[node].next_sibling;
            nodes[node].next_sibling = nodes[nodes[node].parent].first_child;
            nodes[nodes[node].parent].first_child = node;
        }
    }
    free(order);
    free(first_with_name);
    index_table_free(&profile->children);
}

uint32_t profile_next(const struct profile *profile, uint32_t node, size_t *depth)
{
    const struct profile_node *nodes = profile->nodes;
    if (nodes[node].first_child) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node && !nodes[node].next_sibling; --*depth)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}
