/* The part of a JVM's wait_causes that is about virtual threads: what they wait for, mounted or not, and
 * which part of a carrier's stack is theirs. */
#pragma once

#include "attach/events/waits/causes/virtual_ids.h"
#include "attach/hotspot/virtual/virtual_threads.h"

struct wait_causes;
struct wait_cause;

/* All zero is an empty one, but for ids. */
struct virtual_causes {
    struct virtual_ids ids;
    struct virtual_threads *threads;

    /* Of the carrier that was read last. */
    struct virtual_thread mounted;
    uint64_t mounted_lock; /* as virtual_causes_lock gives it */
};

/* NULL unless the JVM has made one. */
struct virtual_threads *virtual_causes_threads(struct wait_causes *causes);

/* For a thread that has just been read: the leaf that names the lock for which it waits, or 0. */
uint64_t virtual_causes_lock(const struct wait_causes *causes, const struct virtual_thread *thread);

/* Reads the virtual thread on this JavaThread into causes. False if it has none, or that is in doubt. */
bool virtual_causes_read_mounted(struct wait_causes *causes, uint64_t java_thread);

/* For the walk of a platform thread whose cause is settled otherwise. If it is a carrier's, the cause becomes
 * that of its virtual thread. is_parked: in a wait for which a virtual thread would unmount if it could. */
void virtual_causes_classify_mounted(struct wait_causes *causes, struct walk *walk, enum walk_end end,
                                     bool is_parked, struct wait_cause *cause);

/* As the sink's end_walk, for that walk and cause. It leaves out a carrier's frames under those of a virtual
 * thread, and marks the frame that pins. */
void virtual_causes_end_walk(struct wait_causes *causes, struct walk *walk, enum walk_end end, size_t depth,
                             const struct wait_cause *cause, uint64_t **chain);

/* For that cause: the id of the virtual thread whose wait it is, or 0. */
pid_t virtual_causes_mounted_id(struct wait_causes *causes, const struct wait_cause *cause, uint64_t time);

/* Walks an unmounted thread, appends its stack to the empty stb array *chain, and returns its state. lock is
 * from virtual_causes_lock. With only_locks, a thread that waits for none gets no stack, and one that does
 * only its Java frames. walk is the sink's. */
enum sample_state virtual_causes_walk_unmounted(struct wait_causes *causes, struct walk *walk,
                                                const struct virtual_thread *thread, uint64_t lock,
                                                bool only_locks, uint64_t **chain);

void virtual_causes_free(struct virtual_causes *virtual);
