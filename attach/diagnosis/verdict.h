/* What the diagnosis says of one JVM. Times are in nanoseconds on the samples' clock. Texts are not escaped.
 */
#pragma once

#include "attach/store/about.h"
#include "attach/store/raw_sample.h"

enum finding_id {
    FINDING_CPU,
    FINDING_CPU_QUEUE,
    FINDING_THROTTLED,
    FINDING_LOCK,
    FINDING_NETWORK,
    FINDING_DISK,
    FINDING_WAIT,
    FINDING_GC,
    FINDING_SAFEPOINT,
    FINDING_PINNED,
    FINDING_DEADLOCK,
};

/* As in the JSON: "cpu_queue". */
const char *finding_id_name(enum finding_id id);

/* The view that shows more of a finding, for the finding's range. */
struct finding_view {
    enum event_type event; /* one that the recording has; EVENT_KERNEL is cpu */
    const char *pool;      /* as thread_pool_name gives it, or one thread's name; NULL for all threads */
    const char *frame;     /* the method to look at, or NULL */
};

/* Any of the names can be NULL. */
struct finding {
    enum finding_id id;
    uint64_t from, to;
    double lost_ms;         /* thread time */
    const char *pool;       /* the threads that lost it */
    const char *method;     /* the innermost one outside the JDK */
    const char *own_method; /* the innermost one that is also outside the well-known libraries */
    const char *culprit_thread, *culprit_method;
    char *headline; /* what happened: "http-exec-* waited 88% of its busy time for a lock ..." */
    char *detail;   /* where, and who caused it; it can be "" */
    struct finding_view view;
};

struct pool_split {
    const char *name;
    size_t threads;
    bool serves_requests;
    bool runs_own_code;      /* outside the JDK */
    const char *only_thread; /* its name, or NULL if there are several */
    double ms[STATE_COUNT];
    double active_ms; /* without idle time, and without the rests of loops that sleep or poll */
};

struct long_wait {
    const char *thread, *method;
    enum sample_state state;
    struct time_span span;
};

struct seen_pause {
    struct time_span span; /* from asked to ended */
    uint64_t reach;        /* from asked to reached */
    const char *operation, *cause;
    const char *late_thread, *late_method; /* who held it up, or NULL */
    uint32_t count;                        /* above 1 if the JVM's counters gave only the sum of several */
    bool is_collection, is_coarse;
};

enum growth_id { GROWTH_HEAP, GROWTH_RSS };

struct growth {
    enum growth_id id;
    uint64_t from, to;
    double bytes_per_second;
    char *headline;
    const char *detail;
};

/* The arrays are stb arrays. */
struct verdict {
    struct about_jvm jvm;
    uint64_t from, to;
    struct finding *findings;     /* the worst first, and a cause before its symptoms */
    struct pool_split *pools;     /* those that serve requests first, and then the most active */
    struct long_wait *long_waits; /* the longest first */
    struct seen_pause *pauses;    /* in order of time */
    const char **unjudged;        /* a sentence for each thing that the recording cannot tell */
    struct growth *growths;
};
