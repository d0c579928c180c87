/* The frames of a dumped thread that tell a reader something. */
#pragma once

#include "attach/thread_dump/thread_dump.h"

/* An stb array, which the caller frees. It lacks the frames that start a thread, and those that every wait
 * goes through. */
struct frame *short_stack_of(const struct dumped_thread *thread);

/* For a thread that sleeps without Java frames, or waits for work with only the JDK's: the one frame of its
 * short stack that tells where. NULL for any other thread. */
const struct frame *short_stack_idle_frame(const struct dumped_thread *thread, const struct frame *frames);

/* The innermost Java frame outside the JDK, or else the innermost frame. NULL if there is none. */
const struct frame *short_stack_own_frame(const struct frame *frames);
