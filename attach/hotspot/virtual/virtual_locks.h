/* What a virtual thread waits for, and who holds that. The thread's side is read through the snapshot. A busy
 * lock changes hands faster than that could prove, so its side is read live, once for all waiters, while the
 * snapshot shows that they go on waiting. */
#pragma once

#include "attach/hotspot/virtual/reader_state.h"

/* For a parked thread, whose object this is. */
void virtual_locks_read_blocker(struct virtual_threads *threads, uint64_t object,
                                struct virtual_thread *thread);

/* These two return true if the monitor has a holder that no scan has met yet. The first is for an unmounted
 * thread that is blocked or waiting, and the second for what a carrier waits for. */
bool virtual_locks_read_monitor(struct virtual_threads *threads, uint64_t object,
                                struct virtual_thread *thread);
bool virtual_locks_take_over(struct virtual_threads *threads, const struct thread_state *carrier,
                             struct virtual_thread *thread);

/* Returns likewise, for an ObjectMonitor. */
bool virtual_locks_find_holder(struct virtual_threads *threads, uint64_t monitor,
                               struct virtual_owner *owner);

/* For each new snapshot. */
void virtual_locks_forget(struct virtual_threads *threads);

/* Gives owner the id and the name of this object, if it is a virtual thread. */
void virtual_locks_name_owner(struct virtual_threads *threads, uint64_t object, struct virtual_owner *owner);
