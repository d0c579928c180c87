/* Which methods are inlined at each pc of a compiled method, from its debug data. */
#pragma once

#include "agent/shared/inlining.h"
#include "attach/hotspot/code/code_reader.h"

/* One range for each record, as HotSpot has it. The ids in tree are Method*. Fails if the data does not hold
 * together. Call inlining_free in any case. */
int scopes_read_records(struct code_reader *reader, const struct blob *blob, struct inlining *tree);

/* Applies inline_evidence.h to those, with the blob's machine code. */
int scopes_weigh(struct code_reader *reader, const struct blob *blob, struct inlining *tree);

struct scope_frame {
    uint64_t method;
    int bci; /* or POSITION_IN_DOUBT */
};

/* The frames at pc that are supported, innermost first, in out (INLINE_DEPTH_MAX of them). As in inlining.h,
 * a return address gets the scope of its call. Returns their number: 0 if the data does not hold together. */
size_t scopes_at(struct code_reader *reader, const struct blob *blob, uint64_t pc, struct scope_frame *out);
