#include "attach/hotspot/virtual/sample_plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Of the executors, and of the platform threads. The first sample looks at many, to find the large sets. */
#define FIRST_OWNERS 1024
#define FEWEST_OWNERS 16

/* A table never shrinks, so a few threads can be left in millions of bins. */
#define SPARSE_BINS_MAX 16384
#define BINS_PER_THREAD 8
#define SMALL_TABLE 1024

/* Each run of bins costs a read, so a sparse table is read in longer runs. */
#define RUNS_MAX 256
#define RUNS_PER_THREAD 4
#define GOLDEN_PART 0.6180339887

/* Threads that were started directly are often few and special, so they get at least this part of a sample.
 */
#define ROOT_SHARE 0.125

void sample_plan_begin(struct sample_plan *plan, struct sample_history *history, size_t count)
{
    *plan = (struct sample_plan){ history, (double)MAX(count, 1), .certain = history->large };
}

uint32_t choice_at(const struct choice *choice, uint32_t index)
{
    uint32_t place = choice->first + index, run = place >> choice->run_bits;
    if (choice->stride)
        place = run * choice->stride << choice->run_bits | (place - (run << choice->run_bits));
    return place % choice->all;
}

static struct choice choose(struct sample_plan *plan, double weight, double wanted, uint32_t all)
{
    if (wanted >= all)
        return (struct choice){ 0, all, all, weight };
    unsigned short *seed = plan->history->seed;
    uint32_t first = (uint32_t)(erand48(seed) * all);
    if (wanted < 1)
        return (struct choice){ first, erand48(seed) < wanted, all, weight * all / wanted };
    return (struct choice){ first, (uint32_t)ceil(wanted), all, weight * all / ceil(wanted) };
}

static double owners_wanted(const struct sample_plan *plan)
{
    if (!plan->history->has_sampled)
        return MAX(FIRST_OWNERS, plan->count + FEWEST_OWNERS);
    return plan->history->total <= plan->count ? plan->count + FEWEST_OWNERS
                                               : MAX(plan->count / 2, FEWEST_OWNERS);
}

/* All threads get the same chance, as far as their number is known by now. */
static double share_wanted(struct sample_plan *plan, const struct route *route, double weight, double size)
{
    if (route_is_registry(route))
        return owners_wanted(plan) / MAX(size, 1);
    plan->total += weight * size;
    double share = weight * plan->count / MAX(MAX(plan->total, plan->history->total), 1);
    return route->origin == FROM_ROOT && route->length == 0
               ? MAX(share, ROOT_SHARE * plan->count / MAX(size, 1))
               : share;
}

struct choice sample_plan_choose_bins(struct sample_plan *plan, const struct route *route, double weight,
                                      uint64_t size, uint32_t bins)
{
    double wanted = share_wanted(plan, route, weight, (double)size) * bins,
           most = size == 0 ? SMALL_TABLE : MAX(SPARSE_BINS_MAX, BINS_PER_THREAD * plan->count);
    struct choice choice = choose(plan, weight, MIN(wanted, most), bins);
    if (choice.count == bins)
        return choice;
    /* A virtual thread's hash is its id, so neighbours were started together and are alike. Leaps by the
     * golden ratio spread any number of bins evenly, and an odd stride meets each bin once. */
    while (choice.count >> choice.run_bits > RUNS_MAX + RUNS_PER_THREAD * plan->count)
        choice.run_bits++;
    choice.stride = (uint32_t)((bins >> choice.run_bits) * GOLDEN_PART) | 1;
    return choice;
}

struct choice sample_plan_choose_owners(struct sample_plan *plan, uint32_t count)
{
    return choose(plan, 1, owners_wanted(plan), count);
}

static bool includes(const struct large_sets *sets, const struct route *route)
{
    for (size_t i = 0; i < sets->count; i++)
        if (memcmp(&sets->routes[i], route, sizeof(*route)) == 0)
            return true;
    return false;
}

void sample_plan_note(struct sample_plan *plan, const struct route *route, uint64_t size)
{
    struct large_sets *largest = &plan->largest;
    bool is_always_read = route->length == 0 && route->origin != FROM_PLATFORM_THREAD;
    if (is_always_read || size == 0 || includes(largest, route))
        return;
    size_t slot = 0;
    for (size_t i = 0; i < LARGE_SETS; i++)
        if (largest->sizes[i] < largest->sizes[slot])
            slot = i;
    if (largest->sizes[slot] >= size)
        return;
    largest->routes[slot] = *route;
    largest->sizes[slot] = size;
    largest->count = MAX(largest->count, slot + 1);
}

bool sample_plan_is_certain(const struct sample_plan *plan, const struct route *route)
{
    return includes(&plan->certain, route);
}

void sample_plan_end(const struct sample_plan *plan)
{
    plan->history->has_sampled = true;
    plan->history->total = plan->total;
    plan->history->large = plan->largest;
}
