#pragma once

#include "attach/hotspot/threads/thread_state.h"

/* The class of the lock that a thread in this state is trying to get, or NULL if it waits for anything else:
 * for work, a condition, a permit or a time. May shorten state->lock_class, which the result points to. */
const char *contention_class(struct thread_state *state);
