#include "attach/views/profile_jvms.h"

#include "attach/base/collections.h"

size_t jvm_label_main_size(const char *label)
{
    for (const char *open = label; (open = strstr(open, " (")); open++) {
        const char *close = open + 2 + strspn(open + 2, "0123456789");
        if (close > open + 2 && (strcmp(close, ")") == 0 || strncmp(close, ") in ", 5) == 0))
            return (size_t)(open - label);
    }
    return 0;
}

static void move_sums(struct node_sums *to, const struct node_sums *from, enum side side)
{
    to->self[side] = from->self[side];
    to->doubted[side] = from->doubted[side];
    to->waits[side] = from->waits[side];
    for (size_t kind = 0; kind < FRAME_KIND_COUNT; kind++)
        to->kinds[kind] += from->kinds[kind];
}

/* The tree is built anew, since parents must come before their children. */
struct old_tree {
    struct profile_node *nodes;
    struct node_sums *sums;
    uint32_t *moved_to; /* by node */
};

static void copy_sums(struct profile *profile, const struct old_tree *old, enum side side, uint32_t root)
{
    size_t count = arrlenu(old->nodes);
    bool *is_used = must_calloc(count, sizeof(*is_used));
    for (size_t node = count; node-- > 1;) {
        is_used[node] |= old->sums[node].self[side] > 0;
        is_used[old->nodes[node].parent] |= is_used[node];
    }
    old->moved_to[0] = root;
    move_sums(&profile->sums[root], old->sums, side);
    for (size_t node = 1; node < count; node++) {
        if (!is_used[node])
            continue;
        uint32_t copy =
            profile_child(profile, old->moved_to[old->nodes[node].parent], old->nodes[node].frame);
        move_sums(&profile->sums[copy], &old->sums[node], side);
        old->moved_to[node] = copy;
    }
    free(is_used);
}

static void copy_samples(struct profile *profile, const struct old_tree *old, enum side side,
                         struct profile_frame jvm)
{
    for (size_t node = 1; node < arrlenu(old->nodes); node++) {
        struct profile_frame frame = old->nodes[node].frame;
        bool gets_jvm = !old->nodes[node].parent && !(frame.name & GROUP_HAS_JVM) &&
                        !(frame.name & GROUP_IS_BASE) == (side == SIDE_MAIN);
        frame.name |= gets_jvm ? GROUP_HAS_JVM : 0;
        uint32_t copy = profile_child(profile, old->moved_to[old->nodes[node].parent], frame);
        old->moved_to[node] = gets_jvm ? profile_child(profile, copy, jvm) : copy;
    }
    for (size_t i = 0; i < arrlenu(profile->samples); i++)
        profile->samples[i].node = old->moved_to[profile->samples[i].node];
}

static void insert_jvm(struct profile *profile, enum side side)
{
    const struct about_jvm *own = profile->abouts[side].jvms;
    const char *known = own ? own->main : profile->chosen_jvm.main,
               *name = known && *known ? known : "[unknown JVM]";
    struct profile_frame jvm = { profile_name(profile, name, strlen(name)), FRAME_OTHER };
    struct old_tree old = { profile->nodes, profile->sums,
                            must_calloc(arrlenu(profile->nodes), sizeof(*old.moved_to)) };
    profile->nodes = NULL;
    profile->sums = NULL;
    index_table_free(&profile->children);
    arrput(profile->nodes, (struct profile_node){ old.nodes->frame });
    arrput(profile->sums, (struct node_sums){ 0 });
    if (profile->keeps_samples) {
        copy_samples(profile, &old, side, jvm);
    } else {
        copy_sums(profile, &old, side, profile_child(profile, 0, (struct profile_frame){ jvm.name }));
        copy_sums(profile, &old, side == SIDE_MAIN ? SIDE_BASE : SIDE_MAIN, 0);
    }
    profile->has_jvm_roots[side] = true;
    arrfree(old.nodes);
    arrfree(old.sums);
    free(old.moved_to);
}

void profile_align_jvms(struct profile *profile)
{
    for (; profile; profile = profile->next_event) {
        enum side bare = profile->has_jvm_roots[SIDE_MAIN] ? SIDE_BASE : SIDE_MAIN;
        if (profile->has_jvm_roots[SIDE_MAIN] != profile->has_jvm_roots[SIDE_BASE] &&
            profile->totals[bare] > 0)
            insert_jvm(profile, bare);
    }
}
