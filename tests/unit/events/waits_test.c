#include "agent/shared/clock.h"
#include "attach/events/waits/look_plan.h"
#include "tests/unit/support.h"

TEST(looks_keep_to_their_budget)
{
    struct look_plan plan = { DEFAULT_LOOK_RATE };
    look_plan_update(&plan, 10, 5);
    ck_assert_uint_eq(plan.idle_slot, SECOND / 99);
    look_plan_update(&plan, 4000, 200);
    ck_assert_uint_eq(plan.idle_slot, 4 * SECOND);
    ck_assert_uint_eq(plan.busy_slot, SECOND / 10);
}

/* A thread wakes for 300 ms in each 10 s. It gets short slots once it is seen awake, and long ones once it is
 * not. */
TEST(slots_that_follow_a_threads_past_do_not_bias_its_time)
{
    const uint64_t cycle = 10 * SECOND, awake = 300 * MILLISECOND, cycles = 20000;
    struct look_plan plan = { DEFAULT_LOOK_RATE };
    look_plan_update(&plan, 2000, 1);
    uint64_t found = 0;
    for (struct look_slot slot = { 0 }; slot.end < cycles * cycle;) {
        bool is_awake = slot.due % cycle < awake;
        found += is_awake ? slot.end - slot.start : 0;
        slot = look_plan_slot(&plan, slot.end, is_awake, slot.end);
    }
    ck_assert_double_eq_tol((double)found / (double)(cycles * awake), 1, 0.03);
}

TEST(a_thread_earns_its_long_slots)
{
    struct look_plan plan = { DEFAULT_LOOK_RATE };
    look_plan_update(&plan, 2000, 1);
    ck_assert_uint_eq(look_plan_slot(&plan, 0, false, 0).end, SECOND / 99);
    ck_assert_uint_eq(look_plan_slot(&plan, 0, false, SECOND / 4).end, SECOND / 4);
    ck_assert_uint_eq(look_plan_slot(&plan, 0, false, 60 * SECOND).end, 2 * SECOND);
    ck_assert_uint_eq(look_plan_slot(&plan, 0, true, 60 * SECOND).end, SECOND / 99);
}
