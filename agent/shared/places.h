/* Places in the bytecode of a compiled method, ordered as in its source with each inlined call written out.
 */
#pragma once

#include <string.h>

#include "agent/shared/inlining.h"

struct place {
    uint16_t scope, position;
};

/* The places from first to last. */
struct stretch {
    struct place first, last;
};

#define NO_SCOPE UINT16_MAX
#define NOWHERE ((struct stretch){ { NO_SCOPE }, { NO_SCOPE } })
#define METHOD_START ((struct place){ 0, 0 })
#define METHOD_END ((struct place){ 0, UINT16_MAX })

static inline struct place place_of(struct inline_range record)
{
    return (struct place){ record.scope, record.position };
}

static inline bool place_equals(struct place a, struct place b)
{
    return a.scope == b.scope && a.position == b.position;
}

/* A call's own checks come before what is inlined there. */
static inline bool place_comes_before(const struct inlining *tree, struct place a, struct place b)
{
    uint16_t callee_of_a = 0, callee_of_b = 0;
    while (a.scope != b.scope) {
        if (a.scope > b.scope) {
            callee_of_a = a.scope;
            a = (struct place){ tree->scopes[a.scope].parent, tree->calls[a.scope] };
        } else {
            callee_of_b = b.scope;
            b = (struct place){ tree->scopes[b.scope].parent, tree->calls[b.scope] };
        }
    }
    return a.position == b.position ? callee_of_a < callee_of_b : a.position < b.position;
}

/* The innermost scope that holds both. */
static inline uint16_t scope_shared_by(const struct inlining *tree, uint16_t a, uint16_t b)
{
    while (a != b) {
        if (a > b)
            a = tree->scopes[a].parent;
        else
            b = tree->scopes[b].parent;
    }
    return a;
}

static inline bool scope_is_within(const struct inlining *tree, uint16_t scope, uint16_t outer)
{
    return outer == 0 || scope_shared_by(tree, scope, outer) == outer;
}

static inline struct stretch stretch_at(struct place place)
{
    return (struct stretch){ place, place };
}

static inline bool stretch_is_nowhere(struct stretch stretch)
{
    return stretch.first.scope == NO_SCOPE;
}

/* Makes stretch hold more too. Returns true if it has grown. */
static inline bool stretch_widen(const struct inlining *tree, struct stretch *stretch, struct stretch more)
{
    if (stretch_is_nowhere(more) || memcmp(stretch, &more, sizeof(more)) == 0)
        return false;
    bool begins_earlier =
             stretch_is_nowhere(*stretch) || place_comes_before(tree, more.first, stretch->first),
         ends_later = stretch_is_nowhere(*stretch) || place_comes_before(tree, stretch->last, more.last);
    if (begins_earlier)
        stretch->first = more.first;
    if (ends_later)
        stretch->last = more.last;
    return begins_earlier || ends_later;
}

static inline uint16_t stretch_scope(const struct inlining *tree, struct stretch stretch)
{
    return scope_shared_by(tree, stretch.first.scope, stretch.last.scope);
}
