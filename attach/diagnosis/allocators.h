/* Whose allocation was behind the collector's pauses. */
#pragma once

#include "attach/diagnosis/evidence.h"

struct top_allocator {
    const struct pool *pool; /* NULL if the evidence does not single one out */
    const struct spot *spot; /* where it allocated, or else where it ran; it can be NULL */
    double bytes_per_ms;
    bool goes_with_pauses; /* or else no other pool allocated much */
};

/* paused has the milliseconds of collections in each bin. */
struct top_allocator main_allocator(const struct evidence *evidence, const double *paused,
                                    struct window window);
