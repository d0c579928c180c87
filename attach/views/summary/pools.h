/* The time of each pool of threads, by state. */
#pragma once

#include "attach/views/summary/summary.h"

struct pool_time {
    char *name;
    double total, by_state[STATE_COUNT];
};

/* Returns an stb array, the one with the most time that is not idle first. */
struct pool_time *pool_times_of(const struct summary *summary);
void pool_times_free(struct pool_time *pools);
