/* Disjoint ranges of addresses, each with a value, in order. A new span takes over the bytes that it covers,
 * and what is left of older ones keeps its value. Not thread-safe. */
#pragma once

#include <bsd/sys/tree.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/shared/budget.h"

#define SPAN_SIZE_MAX (((uint64_t)1 << 62) - 1)

/* 56 bytes, which is the most that fits malloc's 64-byte class. */
struct span {
    RB_ENTRY(span) link;
    uint64_t start;
    uint64_t size : 62;
    uint64_t tag : 1; /* for a user with two types of value */
    void *value;
};

/* All zero is an empty index that does not own its values. */
struct spans {
    RB_HEAD(span_tree, span) tree;
    struct budget *budget; /* NULL for no cap */
    /* If not NULL, these hear of each span that comes and goes. A cut can leave two spans with one value. */
    void (*added)(struct spans *spans, const struct span *span);
    void (*removed)(struct spans *spans, const struct span *span);
    uint64_t changes;

    /* Code mostly comes in order of address. This is the span added last, and where the free bytes after it
     * end, which saves two searches of the tree. NULL after any other change. */
    struct span *latest;
    uint64_t gap_end;
};

static inline bool span_is_valid(uint64_t start, uint64_t size)
{
    return size <= SPAN_SIZE_MAX && size <= UINT64_MAX - start;
}

/* An empty range is ignored, and one that is not valid is -EINVAL. On -ENOMEM the range is left empty. */
int spans_cover(struct spans *spans, uint64_t start, uint64_t size, void *value, bool tag);
void spans_erase(struct spans *spans, uint64_t start, uint64_t size);
void spans_clear(struct spans *spans);

/* The first span that ends after address, or NULL. Any change to the index invalidates it. */
struct span *spans_from(const struct spans *spans, uint64_t address);
struct span *span_next(struct span *span);

/* The span that holds address, or NULL. */
static inline struct span *spans_at(const struct spans *spans, uint64_t address)
{
    struct span *span = spans_from(spans, address);
    return span && span->start <= address ? span : NULL;
}

static inline uint64_t span_end(const struct span *span)
{
    return span->start + span->size;
}
