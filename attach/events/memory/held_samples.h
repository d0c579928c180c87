/* Samples of memory that count only if it is still in use at the end. Each is named when it arrives, since
 * its code and its thread can go away, and is stored at the end, with the time of its allocation. */
#pragma once

#include "attach/events/producer.h"

/* For the producer's lag. perf cannot sort such a file round by round, so it gets no rounds. */
#define HELD_SAMPLES_LAG (UINT64_MAX / 2)

#define HELD_SAMPLES_SIZE_MAX ((size_t)64 << 20)

/* Set sink, and leave the rest zero. */
struct held_samples {
    struct event_sink *sink;
    size_t size_max; /* 0 for HELD_SAMPLES_SIZE_MAX */

    struct held_sample *samples; /* an stb map */
    size_t size;
    uint64_t least_weight; /* 0 until they have filled their memory; see held_samples.c */
    unsigned short random[3];
};

/* The sample has its jvm, and a chain whose addresses have been named. It is copied, and replaces any other
 * with this key. */
void held_samples_add(struct held_samples *held, uint64_t key, struct raw_sample sample);

/* These accept a key that no sample has. */
void held_samples_drop(struct held_samples *held, uint64_t key);
void held_samples_scale(struct held_samples *held, uint64_t key, double factor);

size_t held_samples_count(const struct held_samples *held);

/* Passes all to the sink, in order of time, and forgets them. Their JVM must not have been removed yet. */
void held_samples_store(struct held_samples *held);

/* Forgets all. It can be used again afterwards. */
void held_samples_free(struct held_samples *held);
