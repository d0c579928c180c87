#include "attach/query/known_sites.h"

#include <sys/param.h>

#include "attach/base/collections.h"

#define KNOWN_SITES_MAX ((size_t)1 << 20)
#define KNOWN_FRAMES_MAX ((size_t)1 << 20)

struct known_site {
    uint64_t address, from, until;
    struct code *code;
    pid_t owner;                       /* see owner_of_sites */
    uint32_t first_frame, frame_count; /* in the frames of known_sites */
    uint8_t role;
    bool is_generated, is_in_doubt;
};

static void look_up(struct known_sites *known, const struct sample *sample, struct site site,
                    struct known_site *entry)
{
    entry->until = UINT64_MAX;
    site.code = sample->history && !site.in_kernel
                    ? history_find_until(sample->history, *site.address, sample->time, &entry->until)
                    : NULL;
    site.is_generated =
        site.code ||
        (!site.in_kernel && side_records_is_generated(&known->recording->side, sample->pid, *site.address));
    if (sample->history && site.is_generated)
        entry->from = site.code && site.code->loaded < sample->time && entry->until > sample->time
                          ? site.code->loaded
                          : sample->time;
    else
        entry->until = UINT64_MAX;
    entry->code = site.code;
    entry->is_generated = site.is_generated;
    entry->is_in_doubt =
        site.code && load_is_in_doubt(site.code->load, load_range_at(site.code->load, *site.address));
    entry->first_frame = (uint32_t)arrlen(known->frames);
    if (known->names)
        site_names_add(known->names, sample, &site, &known->frames);
    entry->frame_count = (uint32_t)arrlen(known->frames) - entry->first_frame;
}

static inline uint32_t hash_of(uint64_t address, pid_t owner)
{
    return index_hash(address, (uint32_t)owner);
}

/* Whose addresses the sample has: its history's index, or else its pid. */
static pid_t owner_of_sites(const struct known_sites *known, const struct sample *sample)
{
    return sample->history ? (pid_t)(sample->history - known->recording->histories) : sample->pid;
}

static inline uint8_t role_of(const struct sample *sample, const struct site *site)
{
    return (uint8_t)(site->in_kernel | site->is_caller << 1 | (sample->history != NULL) << 2);
}

static inline bool is_of_site(const struct known_site *entry, uint64_t address, pid_t owner, uint8_t role)
{
    return entry->address == address && entry->owner == owner && entry->role == role;
}

static inline bool holds_at(const struct known_site *entry, uint64_t time)
{
    return time >= entry->from && time <= entry->until;
}

/* The index of what is known of a site at the sample's time. */
static uint32_t find_entry(struct known_sites *known, const struct sample *sample, const struct site *site)
{
    pid_t owner = owner_of_sites(known, sample);
    uint8_t role = role_of(sample, site);
    struct index_search search = index_search(&known->index, hash_of(*site->address, owner));
    struct known_site *entry = NULL;
    while (!entry && index_search_next(&search))
        if (is_of_site(&known->entries[search.index], *site->address, owner, role))
            entry = &known->entries[search.index];
    if (entry && holds_at(entry, sample->time))
        return search.index;
    if (!entry) {
        index_table_add(&known->index, search.hash, (uint32_t)arrlenu(known->entries));
        entry = arraddnptr(known->entries, 1);
    }
    *entry = (struct known_site){ *site->address, .owner = owner, .role = role };
    look_up(known, sample, *site, entry);
    return (uint32_t)(entry - known->entries);
}

static inline void describe_site(struct site *site, const struct known_site *entry)
{
    site->code = entry->code;
    site->is_generated = entry->is_generated;
    site->frame_count = entry->frame_count;
}

/* Gives each site the index that its hash suggests, or UINT32_MAX. Most of the time goes to waiting for
 * memory, and a short loop for each step lets the processor wait for many sites at once. */
static void guess_sites(const struct known_sites *known, pid_t owner, const struct site *sites,
                        uint32_t *guesses)
{
    const struct index_table index = known->index;
    size_t count = arrlenu(sites);
    for (size_t i = 0; i < count; i++)
        index_table_prefetch(&index, guesses[i] = hash_of(*sites[i].address, owner));
    for (size_t i = 0; i < count; i++) {
        struct index_search search = index_search(&index, guesses[i]);
        guesses[i] = UINT32_MAX;
        if (index_search_next(&search))
            __builtin_prefetch(&known->entries[guesses[i] = search.index]);
    }
}

static void list_sites(struct perf_stack stack, struct site **sites)
{
    arrclear(*sites);
    struct site *site = arraddnptr(*sites, (size_t)(stack.end - stack.next) + 1);
    for (; perf_stack_next(&stack); site++) {
        site->address = stack.address;
        site->in_kernel = stack.in_kernel;
        site->is_caller = stack.is_caller;
    }
    arrsetlen(*sites, (size_t)(site - *sites));
}

struct stack_facts known_sites_resolve_stack(struct known_sites *known, const struct sample *sample,
                                             struct perf_stack stack, struct site **sites,
                                             struct frame **frames)
{
    list_sites(stack, sites);
    size_t count = arrlenu(*sites), depth = 0;
    pid_t owner = owner_of_sites(known, sample);
    uint64_t time = sample->time;
    struct stack_facts facts = { .until = UINT64_MAX };
    arrsetlen(known->in_stack, count);
    uint32_t *indexes = known->in_stack;
    guess_sites(known, owner, *sites, indexes);
    for (size_t i = 0; i < count; i++) {
        struct site *site = &(*sites)[i];
        if (indexes[i] == UINT32_MAX || !holds_at(&known->entries[indexes[i]], time) ||
            !is_of_site(&known->entries[indexes[i]], *site->address, owner, role_of(sample, site)))
            indexes[i] = find_entry(known, sample, site);
        const struct known_site *entry = &known->entries[indexes[i]];
        if (entry->frame_count)
            __builtin_prefetch(&known->frames[entry->first_frame]);
        describe_site(site, entry);
        facts.from = MAX(facts.from, entry->from);
        facts.until = MIN(facts.until, entry->until);
        facts.is_in_doubt |= entry->is_in_doubt;
        depth += entry->frame_count;
    }
    arrclear(*frames);
    struct frame *frame = arraddnptr(*frames, depth + 1);
    arrsetlen(*frames, depth);
    for (size_t i = 0; i < count; i++) {
        const struct known_site *entry = &known->entries[indexes[i]];
        for (uint32_t at = entry->first_frame, end = at + entry->frame_count; at < end; at++)
            *frame++ = known->frames[at];
    }
    return facts;
}

void known_sites_resolve(struct known_sites *known, const struct sample *sample, struct site *site)
{
    uint32_t index = find_entry(known, sample, site);
    describe_site(site, &known->entries[index]);
}

bool known_sites_are_full(const struct known_sites *known)
{
    return arrlenu(known->entries) > KNOWN_SITES_MAX || arrlenu(known->frames) > KNOWN_FRAMES_MAX;
}

void known_sites_forget(struct known_sites *known)
{
    arrclear(known->entries);
    index_table_free(&known->index);
    arrclear(known->frames);
}

void known_sites_free(struct known_sites *known)
{
    arrfree(known->entries);
    index_table_free(&known->index);
    arrfree(known->frames);
    arrfree(known->in_stack);
}
