#include "agent/live_interval.h"

#include "agent/sample_distances.h"
#include "agent/shared/allocation_wire.h"
#include "tests/unit/fake_vm.h"
#include "tests/unit/support.h"

static struct live_interval interval;

static void begin(uint64_t asked)
{
    fake_sampling_interval = USUAL_INTERVAL;
    ck_assert_int_eq(distances_begin(USUAL_INTERVAL, 17), 0);
    live_interval_begin(&interval, asked);
}

/* However slowly the test runs, the period has only just begun. */
static void spend_budget_at_once(void)
{
    interval.since = clock_now() + 60 * SECOND;
    live_interval_charge(&interval, LIVE_BUDGET);
}

TEST(the_interval_follows_the_cost_within_its_bounds)
{
    begin(LIVE_INTERVAL_ADAPTS);
    spend_budget_at_once();
    ck_assert_uint_eq(interval.bytes, 2 * LIVE_INTERVAL_SHORTEST);
    interval.since = clock_now() - LIVE_BUDGET_PERIOD;
    live_interval_charge(&interval, LIVE_BUDGET);
    live_interval_relax(&interval, interval.since + LIVE_BUDGET_PERIOD);
    ck_assert_uint_eq(interval.bytes, 2 * LIVE_INTERVAL_SHORTEST);
    for (int i = 0; i < 20; i++)
        spend_budget_at_once();
    ck_assert_uint_eq(interval.bytes, DEFAULT_INTERVAL);
    for (int i = 0; i < 20; i++)
        live_interval_relax(&interval, interval.since + SECOND);
    ck_assert_uint_eq(interval.bytes, LIVE_INTERVAL_SHORTEST);
}

TEST(an_interval_that_the_user_has_given_stays)
{
    begin(USUAL_INTERVAL);
    spend_budget_at_once();
    ck_assert_uint_eq(interval.bytes, USUAL_INTERVAL);
    live_interval_relax(&interval, interval.since + SECOND);
    ck_assert_uint_eq(interval.bytes, USUAL_INTERVAL);
}

/* The JVM draws a thread's next distance just before each event. */
TEST(a_sample_has_the_mean_that_its_distance_was_drawn_with)
{
    begin(LIVE_INTERVAL_ADAPTS);
    uint64_t drawn = USUAL_INTERVAL;
    for (uint64_t i = 1; i < 20; i++) {
        uint64_t next = fake_sampling_interval;
        ck_assert_uint_eq(distances_take_sample(16, 1024 * i, false), drawn);
        drawn = next;
        if (i % 8 == 0)
            spend_budget_at_once();
    }
    ck_assert_uint_eq(drawn, 4 * LIVE_INTERVAL_SHORTEST);
    begin(USUAL_INTERVAL);
    ck_assert_uint_eq(distances_take_sample(16, 1 << 20, false), drawn);
}
