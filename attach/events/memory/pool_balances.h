/* Makes the samples of one JVM add up to its threads' own counts of their bytes, which are exact.
 *
 * Most short threads never get a sample, so the sums are kept for each pool: the threads whose first names
 * differ only by numbers. A pool's balance is the bytes that it has counted, less those that have been
 * written. The balance makes the pool's next samples heavier or lighter, whatever their stacks, and what the
 * samples cannot account for is written without a stack. No sample is held back, so each keeps its time.
 *
 * All virtual threads count as one, VIRTUAL_THREADS: most have no name, and which carrier ran them is chance.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "agent/shared/allocation_wire.h"
#include "attach/base/pool_names.h"
#include "attach/store/raw_sample.h"

/* OTHER_THREADS has the bytes without a stack for which no name is certain: of threads that were renamed,
 * that lie past this limit, or whose names the agent had no room to send. */
#define POOLS_MAX 1024

/* Bytes that no sample stands for. */
struct unsampled_bytes {
    int32_t tid;
    const char *thread; /* lasts until the next reading */
    uint64_t bytes;
};

struct thread_pool {
    char *key;            /* as thread_family_name gives it */
    char *first_name;     /* NULL once there has been a second one */
    bool has_other_names; /* a thread has taken a name that does not fit the key */
    int32_t tid;          /* of the last thread that allocated */
    double balance;
    unsigned active; /* threads that may have allocated since their last reading */
};

struct counted_thread {
    int32_t key;
    size_t pool; /* it stays there under any later name, so that its samples and its bytes are in one pool */
    uint64_t allocated, polled, last_poll;
    bool is_active;
};

/* Set interval, and leave the rest zero. */
struct pool_balances {
    uint64_t interval;
    bool has_lost_samples;             /* for the caller to set */
    struct unsampled_bytes *unsampled; /* an stb array, for the caller to empty after each call */

    struct thread_pool *pools;
    struct counted_thread *threads;
    uint64_t polls;
};

void pool_balances_read(struct pool_balances *balances, const struct wire_reading *reading, const char *name);

/* Takes the reading that came with a sample, and returns the sample's weight. estimate is the object's size
 * over its chance. */
uint64_t pool_balances_weigh(struct pool_balances *balances, const struct wire_reading *reading,
                             const char *name, uint64_t size, uint64_t estimate);

/* At the end: all bytes that are left have no stack. */
void pool_balances_settle(struct pool_balances *balances);

void pool_balances_free(struct pool_balances *balances);
