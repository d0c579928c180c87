#include "attach/query/known_stacks.h"

#include "attach/base/collections.h"

/* 64 MiB, or some 150,000 stacks of 50 addresses. */
#define WORDS_MAX ((size_t)1 << 23)

static uint32_t hash_of(pid_t pid, const uint64_t *addresses, size_t size)
{
    uint64_t mixed = size;
    for (size_t i = 0; i < size; i++)
        mixed = (mixed << 23 | mixed >> 41) * 5 + addresses[i];
    return index_hash(mixed, (uint32_t)pid);
}

static struct known_stack *find_or_add(struct known_stacks *known, const struct sample *sample,
                                       struct perf_stack stack)
{
    size_t size = (size_t)(stack.end - stack.next),
           words = sizeof(struct known_stack) / sizeof(uint64_t) + size;
    struct index_search search = index_search(&known->index, hash_of(sample->pid, stack.next, size));
    while (index_search_next(&search)) {
        struct known_stack *entry = (struct known_stack *)&known->words[search.index];
        if (entry->size == size && entry->pid == sample->pid && entry->history == sample->history &&
            entry->in_kernel == stack.in_kernel &&
            (size == 0 || memcmp(entry->addresses, stack.next, size * sizeof(uint64_t)) == 0))
            return entry;
    }
    if (arrlenu(known->words) + words > WORDS_MAX)
        known_stacks_forget(known);
    index_table_add(&known->index, search.hash, (uint32_t)arrlenu(known->words));
    struct known_stack *entry = (struct known_stack *)arraddnptr(known->words, words);
    *entry = (struct known_stack){ .history = sample->history, sample->pid, (uint16_t)size, stack.in_kernel };
    if (size > 0)
        memcpy(entry->addresses, stack.next, size * sizeof(uint64_t));
    return entry;
}

struct known_stack *known_stacks_find(struct known_stacks *known, const struct sample *sample,
                                      struct perf_stack stack, bool *is_new)
{
    struct known_stack *entry = find_or_add(known, sample, stack);
    *is_new = !entry->id || sample->time < entry->facts.from || sample->time > entry->facts.until;
    if (*is_new)
        entry->id = ++known->last_id;
    return entry;
}

void known_stacks_forget(struct known_stacks *known)
{
    arrfree(known->words);
    index_table_free(&known->index);
}
