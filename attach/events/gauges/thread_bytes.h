/* What each thread of a JVM has allocated since the last reading, from HotSpot's counter in that thread. */
#pragma once

#include "attach/hotspot/threads/thread_list.h"

/* Offsets in a JavaThread. Its counter leaves out what lies in its current TLAB. */
struct counter_layout {
    int64_t retired_bytes, tlab_start, tlab_top;
};

struct metered_thread {
    uint64_t key;               /* its JavaThread */
    pid_t id;                   /* as the JVM sees it; 0 until the thread has been read */
    uint64_t bytes;             /* in all its life */
    uint64_t gained;            /* by the last reading */
    uint64_t listed, last_gain; /* the numbers of readings, from 1 */
    bool is_from_before;        /* it was there at the first reading, and has not been read yet */

    /* These are the caller's. The texts are freed with the thread. */
    char *name, *pool;
    uint64_t name_root, name_string, named;
};

/* Set the first two members, and leave the rest zero. */
struct thread_bytes {
    struct thread_list *list;
    struct counter_layout layout;
    struct metered_thread *threads; /* an stb map */
    uint64_t *addresses;            /* an stb array: the JVM's list at the last reading */
    uint64_t readings;
};

/* Sums since the last reading. */
struct thread_gains {
    uint64_t bytes;
    size_t begun, ended;
    uint64_t bytes_of_ended; /* in all their lives, as far as they were read */
};

/* False if the JVM does not export it. */
bool counter_layout_load(struct counter_layout *layout, struct vm_structs *structs);

/* Begins a reading: lists the threads, and reads those that are new or have lately allocated. Returns false,
 * having changed nothing, if the list cannot be followed. The first reading finds no gains. */
bool thread_bytes_read_active(struct thread_bytes *meter, struct thread_gains *gains);

/* Adds the other threads to that reading. What is not read now counts for a later one. */
void thread_bytes_read_resting(struct thread_bytes *meter, struct thread_gains *gains);

void thread_bytes_free(struct thread_bytes *meter);
