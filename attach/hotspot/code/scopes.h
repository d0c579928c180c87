/* Which methods are inlined at each pc of a compiled method, from its debug data. */
#pragma once

#include "agent/shared/inlining.h"
#include "attach/hotspot/code/code_reader.h"

/* One range for each record, as HotSpot has it. The ids in tree are Method*. Fails if the data does not hold
 * together. Call inlining_free in any case. */
int scopes_read_records(struct code_reader *reader, const struct blob *blob, struct inlining *tree);

/* Applies inline_evidence.h to those, with the blob's machine code. */
int scopes_weigh(struct code_reader *reader, const struct blob *blob, struct inlining *tree);

/* The Method* of the innermost scope that holds a monitor during the call that returns to pc; or 0. */
uint64_t scopes_find_locker(struct code_reader *reader, const struct blob *blob, uint64_t pc);
