/* Who waits for whom in a thread dump. There are two kinds of deadlock. In the first, following the owners of
 * locks leads in a circle. In the second, a virtual thread owns a lock and is ready to run, but every carrier
 * is pinned by a thread that waits, directly or through other owners, for such a thread. */
#pragma once

#include "attach/thread_dump/thread_dump.h"

/* Reads a thread again. UNSURE if it cannot be read at the moment. */
enum wait_check { WAIT_UNSURE, WAIT_GOES_ON, WAIT_HAS_ENDED };

/* Sets each check to whether that thread still waits for the same owner, without a time limit; or
 * if it waited for a carrier, to whether it still does. */
typedef void wait_checker(void *context, const struct dumped_thread *const *threads, enum wait_check *checks,
                          size_t count);

/* Sets each thread's owner, carried and is_deadlocked. A deadlock that cannot be confirmed gets a note. */
void deadlocks_find(struct thread_dump *dump, wait_checker *check, void *context);
