/* Threads whose names differ only by a number form a pool. A view shows a large pool as one thread, so that
 * its size does not depend on the number of threads. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "attach/base/pool_names.h"

/* A pool is large above this many names. Platform threads are the ones that top and jstack name. */
#define PLATFORM_POOL_MAX 4096
#define VIRTUAL_POOL_MAX 16

/* After this many names, each new one is shown without its numbers. After twice as many, it is not shown. */
#define THREAD_NAMES_MAX 8192

/* All zero is an empty one. These are stb maps, each to the number of its members. A family is the pools
 * whose names differ only by numbers. */
struct thread_pools {
    struct counted_name {
        char *key;
        size_t value;
    } * threads, *pools, *families;
};

/* Counts a thread, and returns the name to show it under, which lasts as long as pools. A pool can become
 * large later: once all threads are counted, pass each result to thread_pools_final_name. */
const char *thread_pools_add(struct thread_pools *pools, const char *thread, bool is_virtual);
const char *thread_pools_final_name(struct thread_pools *pools, const char *shown);

void thread_pools_free(struct thread_pools *pools);
