/* What a Java thread is doing, as Thread.getState would tell, and what it waits for. */
#pragma once

#include "attach/hotspot/threads/lock_classes.h"
#include "attach/hotspot/threads/lock_owners.h"

enum lock_use {
    LOCK_NONE,
    LOCK_ENTERING,     /* a synchronized block */
    LOCK_WAITING,      /* in Object.wait */
    LOCK_PARKED,       /* in LockSupport.park, with a blocker */
    LOCK_INITIALISING, /* waits for a class that another thread initialises */
};

struct thread_state {
    const char *name; /* a constant, as in Thread.State */
    uint64_t java_id;
    bool is_daemon;
    enum lock_use lock_use;
    char lock_class[JAVA_TEXT_MAX + 1]; /* escaped */
    pid_t lock_owner;                   /* as in the list; 0 if there is none, or it is unknown */
    uint64_t
        virtual_owner;     /* the Java id, if that is a virtual thread; lock_owner is then 0 or its carrier */
    uint64_t monitor;      /* the ObjectMonitor, with LOCK_ENTERING */
    bool is_owner_pending; /* there is one, which a later reading may find */
};

/* Offsets of Java fields. Before JDK 19 there is no holder, and its two fields are the thread's own. */
struct thread_states {
    struct java_threads *threads;
    struct lock_owners owners;
    struct lock_classes classes;
    int64_t holder, status, daemon, blocker;
};

/* threads must outlive states. */
void thread_states_init(struct thread_states *states, struct java_threads *threads);
void thread_states_free(struct thread_states *states);

/* thread is a JavaThread. False if it has no object, or objects have moved meanwhile. */
bool thread_states_read(struct thread_states *states, uint64_t thread, struct thread_state *state);

/* Likewise, but only whether it is BLOCKED, as one in Object.wait is once it has been notified. */
bool thread_states_read_blocked(struct thread_states *states, uint64_t thread, bool *is_blocked);
