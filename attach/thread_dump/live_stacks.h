/* Walks and names the stacks of a living JVM, with no history: code is read as it is now, and a stack counts
 * only if no code can have been freed since it was taken. */
#pragma once

#include "attach/hotspot/code/code_reader.h"
#include "attach/query/frame_namer.h"
#include "attach/unwind/walk.h"

struct live_stacks;

/* jvm and namer must outlive *stacks, which is NULL after a failure. */
int live_stacks_open(struct live_stacks **stacks, struct jvm *jvm, struct frame_namer *namer,
                     struct error *err);
void live_stacks_free(struct live_stacks *stacks); /* accepts NULL */

/* A walk for a stack that is taken now; for an earlier sample, set its time. */
struct walk *live_stacks_begin(struct live_stacks *stacks);

/* Adds the frames of that walk, which ended so. False if they may be wrong; a newer stack may then do. */
bool live_stacks_name(struct live_stacks *stacks, enum walk_end end, struct frame **frames);

/* The same for a walk that starts at a return address. Follow it with live_stacks_code_has_stayed. */
void live_stacks_name_callers(struct live_stacks *stacks, enum walk_end end, struct frame **frames);
bool live_stacks_code_has_stayed(struct live_stacks *stacks);

/* An address keeps its name for as long as this time stays the same. */
uint64_t live_stacks_known_since(const struct live_stacks *stacks);

/* For the last walk that was named: the length that the frames had before those of this depth were added. */
size_t live_stacks_count_before(const struct live_stacks *stacks, size_t depth);

/* Likewise, with the arguments of pinning_find: the frame that pins, or one without a name. */
struct frame live_stacks_find_pinning(struct live_stacks *stacks, const struct frame *frames,
                                      bool monitors_pin);

void live_stacks_name_kernel(struct live_stacks *stacks, const struct perf_sample *sample,
                             struct frame **frames);

/* The end of the memory that holds this stack pointer, or 0. */
uint64_t live_stacks_end_of(struct live_stacks *stacks, uint64_t sp);

/* As native_code_find_unread. */
const char *live_stacks_find_unread(const struct live_stacks *stacks);
