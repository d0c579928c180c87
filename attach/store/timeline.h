/* What happened to a JVM as a whole: its pauses, and readings of its gauges. Times are in nanoseconds, on the
 * clock of the samples. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The thread that was the last to reach a safepoint, and where it was meanwhile. */
struct late_thread {
    pid_t id;              /* 0 if it is unknown, or if no thread was late */
    const char *name;      /* a producer leaves it NULL if the id has been named for that time by a sample */
    uint64_t time;         /* when its stack was seen */
    const uint64_t *chain; /* as a raw_sample's; it can be empty */
    size_t chain_size;
};

/* A safepoint. A coarse one comes from the JVM's counters and can stand for several: its lengths are then
 * their sums, and its place in time is only approximate. */
struct jvm_pause {
    pid_t pid;
    uint64_t asked, reached, ended; /* in this order */
    const char *operation, *cause;  /* "" if unknown; a producer may leave them NULL. Not escaped. */
    bool is_coarse;
    uint32_t count; /* of safepoints; 0 is stored as 1 */
    struct late_thread late;
};

/* Recordings store these numbers, so a new one goes last. */
enum gauge {
    /* At the reading's time. */
    GAUGE_HEAP_USED, /* these three are in bytes */
    GAUGE_HEAP_MAX,
    GAUGE_RSS,
    GAUGE_THREADS, /* as the kernel counts them */
    GAUGE_QUOTA,   /* the tightest CPU quota, in thousandths of a CPU; unknown if none is in sight */

    /* In the reading's interval. */
    GAUGE_ALLOCATED,    /* bytes, by all threads; what the listed pools leave of it belongs to others */
    GAUGE_COMPILE_TIME, /* of the compilations that ended in it, summed over the compiler's threads */
    GAUGE_PERIODS,      /* of the quota, in which the cgroup ran */
    GAUGE_THROTTLED_PERIODS,
    GAUGE_THROTTLED_TIME, /* for how long the cgroup could not run */

    /* At the reading's time: the bytes in the heap outside eden, which is what the last collection kept. Only
     * the collectors that have an eden tell it. */
    GAUGE_HEAP_KEPT,
    GAUGE_AGE, /* the nanoseconds since the process began */
    GAUGE_COUNT
};

#define GAUGE_UNKNOWN UINT64_MAX

#define READING_POOLS_MAX 4

struct pool_allocation {
    const char *pool;   /* as from thread_pool_name; not escaped */
    const char *thread; /* its member that allocated the most */
    uint64_t bytes;     /* in the reading's interval */
};

/* Readings come about once a second, and more rarely where that would cost too much. */
struct gauge_reading {
    pid_t pid;
    uint64_t since, time; /* its interval, which is empty for a JVM's first reading */
    uint64_t values[GAUGE_COUNT];
    struct pool_allocation pools[READING_POOLS_MAX]; /* the heaviest, in falling order */
    size_t pool_count;
};

/* One in which nothing is known. */
static inline struct gauge_reading gauge_reading_unknown(pid_t pid, uint64_t since, uint64_t time)
{
    struct gauge_reading reading = { pid, since, time };
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        reading.values[i] = GAUGE_UNKNOWN;
    return reading;
}
