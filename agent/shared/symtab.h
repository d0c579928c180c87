/* The table: the names of code, by address. New code takes over the bytes that it covers, and what is left of
 * older code keeps its name. Not thread-safe. */
#pragma once

#include "agent/shared/body.h"
#include "agent/shared/spans.h"

struct symtab {
    struct spans spans; /* of a symbol or, if tagged, a body; its changes grow whenever a dump may differ */
    struct budget budget;
    struct names names;
    size_t method_spans, stub_spans, inlined_spans;
};

/* The table points into itself: do not copy it afterwards. */
void symtab_init(struct symtab *tab, size_t max_bytes);
void symtab_clear(struct symtab *tab);

/* These cover [start, start + size) and take a reference of their own. On -ENOMEM the range has no name,
 * since its old one would be wrong. An empty range is ignored; one that wraps is -EINVAL. */
int symtab_insert(struct symtab *tab, uint64_t start, uint64_t size, struct symbol *symbol);
int symtab_insert_body(struct symtab *tab, uint64_t size, struct body *body);

/* Copies name, which is escaped already. With a replay number other than 0, smaller stubs inside the range
 * stay: HotSpot replays a blob after the stubs in it. Those from an earlier replay may be freed, and go.
 * The history takes this rule from here too. */
int symtab_insert_stub(struct symtab *tab, uint64_t start, uint64_t size, const char *name, size_t name_size,
                       uint64_t replay);

void symtab_erase(struct symtab *tab, uint64_t start, uint64_t size);

/* Frees all inline ranges, keeping the root names. Returns the number of spans that had some. */
size_t symtab_drop_inlining(struct symtab *tab);

/* The stub or root method at address, or NULL. */
const struct symbol *symtab_symbol_at(struct symtab *tab, uint64_t address);

/* NULL unless the span has inline ranges. */
static inline struct body *span_body(const struct span *span)
{
    return span->tag ? span->value : NULL;
}

static inline struct symbol *span_root(const struct span *span)
{
    return span->tag ? span_body(span)->methods[0] : span->value;
}
