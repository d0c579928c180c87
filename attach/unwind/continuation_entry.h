/* A virtual thread's frames lie on those of its carrier. Between the two is the frame of
 * Continuation.enterSpecial, which holds the JVM's ContinuationEntry. These functions fill in walk->mount. */
#pragma once

#include "attach/unwind/machine.h"

#define CONTINUATION_ENTRY "jdk.internal.vm.Continuation.enterSpecial"

/* For the frame of any native method, before it is added. */
void continuation_entry_note(struct walk *walk, const struct machine_frame *frame, const struct blob *blob);

/* For the marker of frames on the heap, once it is added. The entry lies between the two stack pointers. */
void continuation_entry_note_barrier(struct walk *walk, uint64_t thawed_end, uint64_t carrier_sp);
