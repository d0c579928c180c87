/* Reads a virtual thread's object through the snapshot. Who it is and what it does are proved apart, as the
 * second changes far more often. */
#pragma once

#include "attach/hotspot/virtual/reader_state.h"

/* Start with zeros. */
struct thread_reading {
    uint64_t object;
    struct virtual_thread thread;
    bool has_scopes, has_ended;
    bool lacks_holder;  /* see virtual_locks.h */
    bool is_consistent; /* its activity is one that a thread can have */
    struct read_span activity;
};

/* A hint, for the objects of threads that are about to be read in this detail. */
void thread_reading_prefetch(struct virtual_threads *threads, const uint64_t *objects, size_t count,
                             enum virtual_detail detail);

/* The id, the name and has_scopes. False if object is no virtual thread. The caller proves these reads. */
bool thread_reading_identify(struct virtual_threads *threads, uint64_t object,
                             struct thread_reading *reading);

/* The state, the carrier and the lock; and the chunks, if it is not mounted. */
void thread_reading_observe(struct virtual_threads *threads, struct thread_reading *reading);

/* After the snapshot's end: whether those are proved. */
bool thread_reading_is_proved(const struct virtual_threads *threads, const struct thread_reading *reading);

/* Leaves only who it is, and its carrier. That is one word, so it held at some instant even without a proof.
 */
void thread_reading_drop_activity(struct thread_reading *reading);
