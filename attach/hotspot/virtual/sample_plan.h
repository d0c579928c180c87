/* Chooses which bins of which sets a sample reads. Each choice has a known chance, and depends only on
 * earlier ones, so the weights sum to the number of threads on average, whatever the sets' sizes are said to
 * be. It does no I/O. */
#pragma once

#include "attach/hotspot/virtual/containers.h"

#define LARGE_SETS 8

/* Chance would rarely pick the one large executor among a thousand small ones. So the largest that a sample
 * has seen are read by the next for certain, and left out of its random choice. */
struct large_sets {
    size_t count;
    struct route routes[LARGE_SETS];
    uint64_t sizes[LARGE_SETS];
};

/* What one sample leaves to the next. */
struct sample_history {
    unsigned short seed[3];
    bool has_sampled;
    double total; /* of the threads, as estimated */
    struct large_sets large;
};

struct sample_plan {
    struct sample_history *history;
    double count; /* of the threads that are wanted */
    double total; /* as estimated so far */
    struct large_sets certain, largest;
};

/* Some of the numbers below all: count of them from first on, in an order that wraps around. */
struct choice {
    uint32_t first, count, all;
    double weight;     /* of what they stand for */
    uint32_t stride;   /* if it is not 0, the order leaps by this many runs */
    unsigned run_bits; /* a run has 2^run_bits neighbours */
};

/* The number at this place in the order, counted from first. */
uint32_t choice_at(const struct choice *choice, uint32_t index);

void sample_plan_begin(struct sample_plan *plan, struct sample_history *history, size_t count);

/* Of the sets at the end of route, which were reached with this weight, and say that they have size members.
 */
struct choice sample_plan_choose_bins(struct sample_plan *plan, const struct route *route, double weight,
                                      uint64_t size, uint32_t bins);

/* Of the platform threads, which may own scopes. */
struct choice sample_plan_choose_owners(struct sample_plan *plan, uint32_t count);

/* Takes in the size of those sets, once it is proved to be theirs. */
void sample_plan_note(struct sample_plan *plan, const struct route *route, uint64_t size);

bool sample_plan_is_certain(const struct sample_plan *plan, const struct route *route);
void sample_plan_end(const struct sample_plan *plan);
