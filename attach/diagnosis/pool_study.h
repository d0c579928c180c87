/* One pool's time in one activity and one method or class of lock, measured against the rest of its time.
 */
#pragma once

#include "attach/diagnosis/suspicion.h"

/* What a pool did in some bins, in milliseconds. */
struct pool_time {
    double running, cpu_queue, throttled;
    double queueing; /* for locks and permits */
    double busy;     /* in spots that can lose time */
    double asleep;   /* in any wait, idle ones too */
    double idle;
    double waits;   /* their number */
    double paused;  /* for which the whole JVM was */
    double elapsed; /* while it had any thread */
};

struct study {
    const struct evidence *evidence;
    const struct pool *pool;
    enum activity activity;
    struct spot *const *spots;
    size_t spot_count;

    /* For each bin and for the end, the sum of all bins before it. */
    const struct pool_time *pool_sums;
    struct amount *sums;
};

struct measure {
    struct amount amount;
    struct pool_time pool;
};

/* Returns the pool_sums of a study. The caller frees them. */
struct pool_time *pool_sums_of(const struct evidence *evidence, const struct pool *pool);

/* Fills in sums, which the caller frees. */
void study_sum(struct study *study);

struct measure study_measure(const struct study *study, struct window window);
void measure_add(struct measure *sum, const struct measure *part, double factor);

double measure_threads(const struct measure *measure); /* how many were at it, on average */
double measure_share(const struct measure *measure);   /* of the pool's busy time */

/* Whether looks were frequent enough to measure the single waits. */
bool measure_has_lengths(const struct measure *measure);

/* Of a single wait, in milliseconds; a rough estimate unless they were. */
double measure_length(const struct measure *measure);

/* The time outside some periods. */
struct calm_time {
    struct measure measure;
    const struct window *periods;
    size_t period_count;
};

/* A problem that a study has found. */
struct episode {
    struct window window;
    struct measure inside;
    struct measure usual;         /* all zero for a steady problem */
    const struct window *periods; /* the parts of window in which it happened */
    size_t spells;                /* their number */
    const char *new_caller;       /* in the first of them, or NULL: see new_callers.h */
};

/* Finds the method and the culprit, and words the finding. False if, on a closer look, nobody lost time. */
bool episode_explain(const struct study *study, const struct episode *episode, struct suspicion *out);
