/* Tells what a waiting thread waits for, and who holds it. */
#pragma once

#include "attach/events/producer.h"
#include "attach/events/waits/causes/frame_roles.h"
#include "attach/events/waits/causes/lock_holders.h"
#include "attach/events/waits/causes/safepoints.h"
#include "attach/events/waits/causes/virtual_causes.h"
#include "attach/hotspot/threads/vm_wait.h"

/* Set the first three members, and leave the rest zero. */
struct wait_causes {
    struct sampled_jvm *jvm;
    struct event_sink *sink;
    struct virtual_causes virtual;

    struct java_threads *threads; /* NULL while they cannot be read */
    struct thread_states states;
    struct parked_locks parked;
    struct frame_roles roles;
    struct safepoints safepoints;
    struct lock_holders holders;
    struct known_monitor *monitors;   /* their classes, for the times when the heap cannot be read */
    struct native_wait *native_waits; /* the kinds that the kernel has last told */
    uint64_t sleep_pc;                /* where a compiled Thread.sleep calls the JVM */
    uint64_t last_class;              /* that a thread was found waiting for */
};

enum awaited_lock {
    AWAITS_NO_LOCK,
    AWAITS_MONITOR,
    AWAITS_PARKED_LOCK,
    AWAITS_CLASS,
    AWAITS_LOCK_AS_VIRTUAL /* only the mounted virtual thread tells of it */
};

/* All zero is one of which nothing has been read. */
struct wait_cause {
    enum sample_state state;
    uint64_t leaf;  /* the invented address that ends the stack, such as a lock's class; or 0 */
    bool is_unsure; /* the thread should be looked at again, although it does not run */

    /* The rest is for the functions below. */
    pid_t tid;
    uint64_t java_thread;
    uint64_t time, runs; /* of the reading, and the thread's count then */
    struct vm_wait wait;
    struct parking parking;
    enum awaited_lock lock;
    const char *monitor_class;
    uint64_t class;      /* for AWAITS_CLASS */
    uint64_t owner_word; /* the value of the lock's lock_word */
    bool is_at_safepoint;
    bool follows_safepoints; /* its wait inside the JVM is a pause only during one */

    bool has_read_mounted; /* the virtual thread that it carries */
    bool is_virtual;       /* the wait is that of a virtual thread on it */
    uint64_t pin;          /* the marker for the frame that pins that one; or 0 */
    size_t pin_depth;
};

/* NULL while they cannot be read. */
struct java_threads *wait_causes_threads(struct wait_causes *causes);

/* The leaf for a lock of this class; 0 for NULL. */
uint64_t wait_causes_class_leaf(const struct wait_causes *causes, const char *class);

/* The first step, for a Java thread whose stack has just been copied: reads what only the JVM's memory tells.
 * Returns true if it has read anything. The caller then checks that the thread has still not run, and
 * otherwise zeroes cause. */
bool wait_causes_read(struct wait_causes *causes, const struct resting_thread *thread, uint64_t java_thread,
                      struct wait_cause *cause);

/* The second step, for any thread, which may have run on by now: settles the state and the leaf. walk is that
 * of the copy. java_thread is 0 for one of the JVM's own threads. */
void wait_causes_classify(struct wait_causes *causes, const struct resting_thread *thread,
                          uint64_t java_thread, struct walk *walk, enum walk_end end,
                          struct wait_cause *cause);

/* For a thread that has not run since. Object.notify and Condition.signal turn its wait into contention. */
bool wait_cause_has_changed(struct wait_causes *causes, const struct wait_cause *cause);

/* For each look at a wait in STATE_LOCK, also if the waiter has not run. The chain lasts until the next call.
 * It overwrites the sink's walk.
 */
struct lock_holder wait_causes_holder(struct wait_causes *causes, const struct wait_cause *cause);

/* Likewise, for a virtual thread that has just been read to wait for a lock. */
struct lock_holder wait_causes_holder_of_virtual(struct wait_causes *causes,
                                                 const struct virtual_thread *waiter);

/* Call it whenever invented addresses are forgotten. No earlier wait_cause may be used afterwards. */
void wait_causes_forget(struct wait_causes *causes);

void wait_causes_free(struct wait_causes *causes);
