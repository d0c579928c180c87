/* Who waits for whom in a thread dump. */
#pragma once

#include "attach/thread_dump/thread_dump.h"

/* Sets owner and is_deadlocked in an stb array of threads. */
void deadlocks_find(struct dumped_thread *threads, struct thread_states *states);
