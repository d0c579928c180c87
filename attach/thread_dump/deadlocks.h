/* Who waits for whom in a thread dump. */
#pragma once

#include "attach/thread_dump/thread_dump.h"

/* Reads a thread again. UNSURE if it cannot be read at the moment. */
enum wait_check { WAIT_UNSURE, WAIT_GOES_ON, WAIT_HAS_ENDED };

/* Sets each check to whether that thread still waits for the same owner, without a time limit. */
typedef void wait_checker(void *context, const struct dumped_thread *const *threads, enum wait_check *checks,
                          size_t count);

/* Sets owner, carried and is_deadlocked in an stb array of threads. */
void deadlocks_find(struct dumped_thread *threads, wait_checker *check, void *context);
