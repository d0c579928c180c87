/* The inline ranges that the table keeps for one compiled method. Immutable and reference-counted. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/names.h"

struct body {
    uint64_t start;
    uint32_t refs, range_count;
    uint16_t method_count, scope_count;
    struct symbol *methods[]; /* the root first; scopes and ranges follow */
};

/* methods names each of tree->methods. Merges neighbours with the same frames. NULL without memory. */
struct body *body_create(struct names *names, uint64_t start, const struct inlining *tree,
                         struct symbol *const *methods);
void body_release(struct names *names, struct body *body); /* accepts NULL */

static inline const struct inline_scope *body_scopes(const struct body *body)
{
    return (const struct inline_scope *)(body->methods + body->method_count);
}

static inline const struct inline_range *body_ranges(const struct body *body)
{
    return (const struct inline_range *)(body_scopes(body) + body->scope_count);
}
