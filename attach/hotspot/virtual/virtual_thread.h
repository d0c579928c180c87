/* One virtual thread, as it was at one instant. */
#pragma once

#include "attach/hotspot/threads/parked_locks.h"

enum virtual_state {
    VIRTUAL_UNKNOWN, /* it changed during every reading, so only its id, name, weight and carrier are known */
    VIRTUAL_NEW,     /* it has not been started yet */
    VIRTUAL_RUNNING, /* it is mounted, and waits for nothing that Java knows of */
    VIRTUAL_READY,   /* it waits for a carrier */
    VIRTUAL_PARKED,  /* in LockSupport.park, which Thread.sleep and socket calls use too */
    VIRTUAL_BLOCKED, /* it is entering a monitor, also after Object.wait */
    VIRTUAL_WAITING, /* in Object.wait, or for a class that another thread initialises */
};

/* A frame's return address and saved frame pointer lie below its sp. */
#define CHUNK_WORDS_BELOW_SP 2

/* The frames of one jdk.internal.vm.StackChunk. Addresses are the JVM's, at the time of the copy. */
struct stack_chunk {
    uint64_t sp;     /* of the innermost frame */
    uint64_t bottom; /* the frames end here, and the outermost one's arguments follow; it is above sp */
    uint64_t start;  /* the address of bytes[0], which is CHUNK_WORDS_BELOW_SP words below sp */
    size_t size;     /* up to the end of the chunk's stack */
    uint8_t *bytes;
};

/* Both ids are 0 if there is none, or it is unknown. */
struct virtual_owner {
    uint64_t virtual_id; /* the Java id, if it is a virtual thread */
    pid_t id; /* as in the thread list: the platform thread, or the carrier of a mounted virtual one */
    char
        name[JAVA_TEXT_MAX + 1]; /* of a virtual one; "" also if only its id is known: see virtual_scan_for */
    struct lock_word word;       /* where the lock or the monitor notes its owner, as it was read */
};

struct virtual_thread {
    uint64_t java_id;
    char name[JAVA_TEXT_MAX + 1]; /* escaped; "" if it has none */
    double weight;                /* the number of threads that it stands for */

    enum virtual_state state;
    bool is_timed;    /* its wait has a time limit */
    bool is_pinned;   /* it is parked, blocked or waiting, and keeps its carrier meanwhile */
    uint64_t carrier; /* the JavaThread; 0 if it is not mounted */

    enum lock_use lock_use;
    const char *lock_class; /* escaped; NULL with LOCK_NONE. It lasts until the next reading of any thread. */
    bool is_condition;      /* it awaits a Condition, and has not been signalled */
    bool is_signalled;      /* it has been, and lock_class and owner are those of the Condition's lock */
    struct virtual_owner owner;

    /* An stb array, innermost first, without the empty ones. A thread that has never run has none, and nor
     * has a mounted one. */
    struct stack_chunk *chunks;
    bool has_all_chunks; /* false if they were not read, changed meanwhile, or are too large to copy whole */
};

/* A constant, as in Thread.State. */
const char *virtual_thread_state_name(const struct virtual_thread *thread);

void virtual_thread_free(struct virtual_thread *thread); /* frees only what it points to */
