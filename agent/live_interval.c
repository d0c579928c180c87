#include "agent/live_interval.h"

#include "agent/sample_distances.h"
#include "agent/shared/allocation_wire.h"

/* If the budget lasts for this long, half the interval fits it too, with a margin. */
#define SPARE_TIME (LIVE_BUDGET_PERIOD * 9 / 4)

static void set(struct live_interval *interval, uint64_t bytes, uint64_t now)
{
    interval->bytes = bytes;
    distances_shorten((unsigned)__builtin_ctzll(USUAL_INTERVAL / interval_for_jvm(bytes)));
    interval->since = now;
    interval->spent = 0;
}

void live_interval_begin(struct live_interval *interval, uint64_t asked)
{
    interval->adapts = asked == LIVE_INTERVAL_ADAPTS;
    if (interval->adapts)
        set(interval, LIVE_INTERVAL_SHORTEST, clock_now());
    else
        interval->bytes = asked;
}

void live_interval_charge(struct live_interval *interval, uint64_t cost)
{
    if (!interval->adapts || atomic_fetch_add(&interval->spent, cost) + cost < LIVE_BUDGET ||
        atomic_exchange(&interval->spent, 0) < LIVE_BUDGET)
        return;
    uint64_t now = clock_now(), bytes = interval->bytes;
    bool is_too_dear = now < interval->since + LIVE_BUDGET_PERIOD && bytes < DEFAULT_INTERVAL;
    set(interval, is_too_dear ? 2 * bytes : bytes, now);
}

void live_interval_relax(struct live_interval *interval, uint64_t now)
{
    uint64_t bytes = interval->bytes;
    if (interval->adapts && now > interval->since + SPARE_TIME)
        set(interval, bytes > LIVE_INTERVAL_SHORTEST ? bytes / 2 : bytes, now);
}
