/* Finds rbp for a native function of a sleeping thread, of which the kernel tells only rsp and rip. */
#pragma once

#include "attach/unwind/machine.h"

uint64_t x86_64_find_frame_pointer(struct walk *walk, const struct machine_frame *frame);
