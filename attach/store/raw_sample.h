/* One sample on its way from a producer to the store. */
#pragma once

#include "attach/perf/record_parser.h"
#include "attach/store/event_types.h"

/* Stands for the name of a virtual thread that has none, or whose name is unknown. */
#define VIRTUAL_THREADS "[virtual threads]"

/* No thread of the kernel's has an id this high. */
#define FOREIGN_THREAD_IDS (1 << 22)

/* The ids of virtual threads in wall and lock have this bit, which is above those of the kernel's threads. */
#define VIRTUAL_THREAD_IDS (1 << 30)

/* An id below these, 2^30 and a JVM's pid, stands for all of its virtual threads that could not be told
 * apart. */
#define SINGLE_VIRTUAL_THREAD_IDS (VIRTUAL_THREAD_IDS + (1 << 22))

static inline bool thread_id_is_virtual(pid_t id)
{
    return id >= VIRTUAL_THREAD_IDS;
}

/* A thread that only the JVM knows of has a name, and an id that need not be the kernel's. */
struct raw_thread {
    pid_t id;
    const char *name;        /* NULL to have it looked up by the id */
    bool is_named;           /* that has been done for this time */
    const char *kernel_name; /* at the sample's time, if the producer knows it; it helps that look-up */
};

/* The kernel's own record of a sample, whose further fields the store keeps. */
struct kernel_sample {
    const struct perf_event_header *record;
    struct perf_sample fields;
    struct source *source;
};

struct time_span {
    uint64_t start, length;
};

/* The thread that held the lock when a wait for it was seen, and what it was doing then. */
struct lock_holder {
    pid_t id; /* 0 if it is unknown; its name has been looked up for the sample's time */
    enum sample_state state;
    const uint64_t *chain; /* as the sample's, and of the sample's time; it can be empty */
    size_t chain_size;
};

/* The virtual thread that a sample of the kernel's has found on its carrier. */
struct mounted_sample {
    size_t
        chain_size;   /* this much of the chain, from the leaf, is the virtual thread's; 0 if there is none */
    uint64_t java_id; /* 0 unless the recorder was asked for it, and could prove it */
    const char *name; /* NULL without the id; "" if the thread has none. It lasts until the next sample. */
};

struct raw_sample {
    enum event_type event;
    pid_t pid;
    uint64_t time; /* when its stack held, and its thread had its name; it can lie outside the span */

    /* For an event in milliseconds. The weight is spread evenly over the span, and can be more or less than
     * its length. */
    struct time_span span;

    /* The single wait that the sample saw; all zero for one that is running, or without a stack. A long wait
     * is written in pieces, which all have its start. Each has the length up to its own end. */
    struct time_span wait;
    struct lock_holder holder;

    struct sampled_jvm *jvm; /* NULL to have it looked up by the pid */
    struct raw_thread thread;
    enum sample_state state;
    uint64_t weight; /* in the event's unit; for the kernel's clock, nanoseconds */

    /* The stack is frames that are known, or a copy in kernel, which the recorder walks into these. */
    const uint64_t *chain; /* leaf first, with PERF_CONTEXT_ markers, of which one comes first */
    size_t chain_size;
    const struct kernel_sample *kernel;
    uint64_t ip;                   /* only with kernel */
    struct mounted_sample mounted; /* likewise */
};
