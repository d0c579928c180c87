/* Which methods are inlined at each pc of a compiled method, from its debug data. */
#pragma once

#include "agent/shared/inlining.h"
#include "attach/code/code_reader.h"

/* The ids in tree are Method*; for with_calls, see inlining_add_with_calls. Fails if the data does not hold
 * together. Call inlining_free in any case. */
int scopes_read(struct code_reader *reader, const struct blob *blob, bool with_calls, struct inlining *tree);

struct scope_frame {
    uint64_t method;
    int bci;
};

/* The frames at pc, innermost first, in out (INLINE_DEPTH_MAX of them). As in inlining.h, a return address
 * gets the scope of its call. Returns their number: 0 if there is no record for pc, or it does not hold
 * together. */
size_t scopes_at(struct code_reader *reader, const struct blob *blob, uint64_t pc, struct scope_frame *out);
