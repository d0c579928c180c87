/* Tells that a sample has the very frames of an earlier one, without looking at its sites one by one. A view
 * can then use again what it has made of those frames. */
#pragma once

#include "attach/query/known_sites.h"

struct known_stack {
    uint64_t id; /* see struct sample */
    struct stack_facts facts;
    const struct history *history;
    pid_t pid;
    uint16_t size; /* a record has less than 64 KiB */
    bool in_kernel;
    uint64_t addresses[];
};

/* All zero is an empty one. */
struct known_stacks {
    uint64_t *words; /* an stb array, which holds one known_stack after the other */
    struct index_table index;
    uint64_t last_id;
};

/* The entry for this stack in the sample's process, which lasts until the next call. If it is new, or does
 * not hold at the sample's time, it gets a new id and *is_new is set; the caller must then set its facts. */
struct known_stack *known_stacks_find(struct known_stacks *known, const struct sample *sample,
                                      struct perf_stack stack, bool *is_new);

/* It stays usable, and gives no id twice. Call it when names have changed. */
void known_stacks_forget(struct known_stacks *known);
