/* Ways to the Java frames behind native frames that cannot be walked. The gap gets a marker. */
#pragma once

#include "attach/unwind/machine.h"

void native_gap_mark(struct walk *walk);

/* anchor is a JavaFrameAnchor's content. False if it is no place in generated code. */
bool native_gap_frame_of(struct walk *walk, struct place anchor, struct machine_frame *frame);

/* For a walk that has failed in the native code that called its last call_stub. */
bool native_gap_find_saved_anchor(struct walk *walk, struct machine_frame *frame);
