/* The records of `perf-java record -e alloc` and `-e live`. They only cross the socket, and the agent that
 * sends them is of the reader's own build, so their layout is free to change. Texts are as the JVM gives
 * them: the reader escapes them, and no application thread spends time on that. */
#pragma once

#include "agent/shared/wire.h"

/* HotSpot's own mean distance between samples. */
#define USUAL_INTERVAL ((uint64_t)512 << 10)

/* The JVM takes about a microsecond for each frame of a stack. At its own interval that slows javac by 4%. */
#define DEFAULT_INTERVAL ((uint64_t)4 << 20)
#define INTERVAL_MIN ((uint64_t)1 << 10)
#define INTERVAL_MAX ((uint64_t)1 << 30)

/* By default, the interval of `-e live` moves between this and DEFAULT_INTERVAL. */
#define LIVE_INTERVAL_SHORTEST ((uint64_t)32 << 10)
#define LIVE_INTERVAL_ADAPTS UINT64_MAX

/* No sound agent comes near these: the bytes that one sample stands for, and the objects at one time. */
#define LIVE_WEIGHT_MAX ((uint64_t)1 << 48)
#define LIVE_OBJECTS_MAX ((size_t)1 << 20)

#define ALLOCATION_FRAMES_MAX 2048

/* What a recording adds to the JVM's address space. */
#define SAMPLER_SIZE_MAX ((size_t)28 << 20)

#define FIRST_JDK_WITH_SAMPLING 11
#define NO_ALLOCATION_EVENTS "cannot report allocations, which takes JDK 11 or later"
#define NO_ALLOCATION_EVENTS_REMEDY "run the program on a newer JDK, or record its CPU time"

/* A site is one bytecode of one method, in one word. This one could not be put into a word. */
#define UNKNOWN_SITE 0

/* WIRE_SITE. It comes before any sample that has the site, and may come again with another line.
 * Followed by CLASS_SIGNATURE NUL METHOD NUL FILE NUL DESCRIPTOR NUL. */
struct wire_site {
    uint64_t site;
    uint64_t line; /* 0 if unknown */
};

enum reading_occasion {
    READ_AT_SAMPLE,
    READ_AT_START,
    READ_AT_END,
    READ_AT_POLL,
    READ_ALL_THREADS, /* no reading, but the end of a poll */
    READ_UNSENT,      /* the sum of the threads whose start and end both found no room */
};

/* WIRE_READING: a thread's own count of the bytes that it has allocated. Followed by THREAD NUL. */
struct wire_reading {
    uint64_t allocated; /* in a sample, 0 if the agent cannot read this JVM's counters */
    int32_t tid;        /* as the JVM sees it */
    uint8_t occasion;
    uint8_t is_new;     /* this is the first record of a thread that began during the recording */
    uint8_t is_carrier; /* its count includes the virtual threads that it has run */
    uint8_t unused;
};

/* What has become of an object of `-e live`. Its fate only ever moves down this list. */
enum live_fate {
    FATE_UNTRIED,        /* no collection could have taken it yet */
    FATE_SURVIVED_YOUNG, /* a collection of the young generation */
    FATE_SURVIVED_OLD,   /* one that takes old objects too */
    FATE_COLLECTED,
    FATE_DROPPED, /* by lot, from a full table */
};

/* WIRE_LIVE_FATES is an array of these. Each comes after its object's sample. */
struct wire_live {
    uint64_t id;   /* from 1, in the order of the samples */
    double factor; /* how many of the JVM's samples it stands for */
    uint64_t fate;
};

/* WIRE_ALLOCATION. Followed by the sites, leaf first, and CLASS_SIGNATURE NUL THREAD NUL. */
struct wire_allocation {
    struct wire_reading reading;
    uint64_t size;     /* of the object */
    uint32_t distance; /* the mean that the JVM sampled it with; 0 if it would have taken any object */
    uint16_t depth;
    uint8_t is_truncated, is_virtual;
    struct wire_live live; /* its id is 0 unless this is a sample of `live` */
    uint32_t is_only_live; /* it is none of `alloc` */
    uint32_t is_too_large; /* for `live` to follow it */
};

/* Each thread has drawn the distance to its next sample before a recording begins, and keeps the last one
 * after it. Drawn with a long interval, that sample would be weighed wrongly by as much. So the JVM never
 * gets more than its usual interval on average, and the agent passes on only a share of its samples. */
static inline uint64_t interval_for_jvm(uint64_t interval)
{
    return interval < USUAL_INTERVAL ? interval : USUAL_INTERVAL;
}

static inline double share_passed_on(uint64_t size, uint64_t distance, uint64_t interval)
{
    uint64_t bytes_for_each = size > distance ? size : distance;
    return bytes_for_each < interval ? (double)bytes_for_each / (double)interval : 1;
}
