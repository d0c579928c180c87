/* Executors whose threads were all stuck in long waits when the range ended. That is a hang, unless their
 * tasks are endless loops that wait for work. The stacks look the same in both cases, so this is no finding,
 * but it must not pass for a healthy JVM either. */
#pragma once

#include "attach/diagnosis/evidence.h"

/* Appends a sentence to verdict->unjudged for each such pool that no finding names. */
void stalled_pools_note(const struct evidence *evidence, struct verdict *verdict);
