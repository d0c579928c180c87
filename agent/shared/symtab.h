/* The table: disjoint spans of code, sorted by address. New code takes over the bytes that it covers, and
 * what is left of older code keeps its name. Not thread-safe. */
#pragma once

#include <bsd/sys/tree.h>

#include "agent/shared/body.h"

#define SPAN_SIZE_MAX (((uint64_t)1 << 62) - 1)

/* 56 bytes, which is the most that fits malloc's 64-byte class. */
struct span {
    RB_ENTRY(span) link;
    uint64_t start;
    uint64_t size : 62;
    uint64_t inlined : 1;
    union {
        struct symbol *symbol;
        struct body *body; /* if inlined */
    };
};

struct symtab {
    RB_HEAD(span_tree, span) spans;
    /* A replay comes in order of address. This is the span added last, and where the free bytes after it end,
     * which saves two searches of the tree for each method. NULL after any other change. */
    struct span *latest;
    uint64_t gap_end;
    struct budget budget;
    struct names names;
    size_t method_spans, stub_spans, inlined_spans;
    uint64_t changes; /* grows whenever a dump may differ from the one before */
};

/* The table points into itself: do not copy it afterwards. */
void symtab_init(struct symtab *tab, size_t max_bytes);
void symtab_clear(struct symtab *tab);

/* These cover [start, start + size) and take a reference of their own. On -ENOMEM the range has no name,
 * since its old one would be wrong. An empty range is ignored; one that wraps is -EINVAL. */
int symtab_insert(struct symtab *tab, uint64_t start, uint64_t size, struct symbol *symbol);
int symtab_insert_body(struct symtab *tab, uint64_t size, struct body *body);

/* Copies name, which is escaped already. With a replay number other than 0, smaller stubs inside the range
 * stay: HotSpot replays a blob after the stubs in it. Those from an earlier replay may be freed, and go. */
int symtab_insert_stub(struct symtab *tab, uint64_t start, uint64_t size, const char *name, size_t name_size,
                       uint64_t replay);

void symtab_erase(struct symtab *tab, uint64_t start, uint64_t size);

/* Frees all inline ranges, keeping the root names. Returns the number of spans that had some. */
size_t symtab_drop_inlining(struct symtab *tab);

/* The first span that ends after address, or NULL. Any change to the table invalidates it. */
struct span *symtab_from(struct symtab *tab, uint64_t address);
struct span *symtab_next(struct span *span);

/* The stub or root method at address, or NULL. */
const struct symbol *symtab_symbol_at(struct symtab *tab, uint64_t address);

static inline uint64_t span_end(const struct span *span)
{
    return span->start + span->size;
}

static inline struct symbol *span_root(const struct span *span)
{
    return span->inlined ? span->body->methods[0] : span->symbol;
}
