/* What parked threads wait for, and how that changes while they sleep. Condition.signal moves a waiter to its
 * lock's queue without waking it. A pool's threads all wait for one condition, so what is read of a lock
 * serves all of its waiters. */
#pragma once

#include "attach/hotspot/threads/thread_state.h"

/* Where a lock notes its owner, and what it has there. */
struct lock_word {
    uint64_t address, value;
    size_t size;
};

struct parking {
    uint64_t lock;  /* the blocker, or a condition's lock; 0 if it has no blocker */
    uint64_t phase; /* of the heap, in which the lock had that address */
    uint64_t class;
    uint64_t owner; /* the value of its lock_word */
    bool is_condition, is_signalled;
};

/* Set the first member, and leave the rest zero. */
struct parked_locks {
    struct thread_states *states;
    struct lock_place *places;
    struct heap_phase phase;
    uint64_t phase_time;
};

/* thread is a JavaThread, and root is from its vm_wait. These three return false if the heap cannot be read.
 */
bool parked_locks_read(struct parked_locks *locks, uint64_t thread, uint64_t root, uint64_t now,
                       struct parking *parking);

/* For a thread that has not run since. The answer can be a millisecond old, and more for a long queue. */
bool parked_locks_is_signalled(struct parked_locks *locks, uint64_t thread, uint64_t root,
                               const struct parking *parking, uint64_t now);

/* Likewise. After a failure, word->address is where the word last lay, or 0. */
bool parked_locks_read_word(struct parked_locks *locks, uint64_t root, const struct parking *parking,
                            uint64_t now, struct lock_word *word);

/* The JavaThread that this word stands for, or 0. */
uint64_t parked_locks_owner(struct parked_locks *locks, struct lock_word word);

/* The Java id of the virtual thread that it stands for, or 0. */
uint64_t parked_locks_virtual_owner(struct parked_locks *locks, struct lock_word word);

/* It can be used again afterwards. */
void parked_locks_free(struct parked_locks *locks);
