#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/events/waits/ledger/look_plan.h"
#include "tests/unit/support.h"

static struct look_plan plan_for(const struct pace *pace, uint64_t rate, size_t threads)
{
    struct look_plan plan;
    look_plan_init(&plan, pace, rate, 0);
    look_plan_update(&plan, 0, 0, threads, 1);
    return plan;
}

/* Returns the share of a CPU that the slots ask for, once they have settled. */
static double settle(struct look_plan *plan, uint64_t cost_of_all_looks, size_t jvms)
{
    uint64_t wanted = 0;
    for (uint64_t now = 0; now < 300 * SECOND; now += SECOND / 100) {
        uint64_t cost = cost_of_all_looks * (SECOND / 100) / plan->busy_slot;
        look_plan_update(plan, now, MIN(cost, look_plan_allowance(plan) + SECOND / 10000), 100, jvms);
        wanted += now >= 200 * SECOND ? cost : 0;
    }
    return (double)wanted / (100.0 * SECOND);
}

TEST(looks_keep_to_one_budget_for_all_jvms)
{
    struct look_plan usual = plan_for(&usual_pace, DEFAULT_LOOK_RATE, 10),
                     one = plan_for(&always_on_pace, 49, 10), many = one, cheap = usual;
    ck_assert_double_eq_tol(settle(&usual, 20 * MILLISECOND, 1), 0.1, 0.01);
    ck_assert_double_le(settle(&one, 5 * MILLISECOND, 1), 0.0045);
    ck_assert_double_le(settle(&many, 50 * MILLISECOND, 200), 0.011);
    settle(&cheap, MILLISECOND / 10, 1);
    ck_assert_uint_eq(cheap.busy_slot, SECOND / DEFAULT_LOOK_RATE);
}

TEST(the_first_walks_do_not_cost_the_looks_after_them)
{
    struct look_plan plan = plan_for(&always_on_pace, 49, 80);
    look_plan_update(&plan, SECOND / 4, 70 * MILLISECOND, 80, 1);
    ck_assert_uint_eq(plan.busy_slot, SECOND / 4);
}

/* A thread wakes for 300 ms in each 10 s. It gets short slots once it is seen awake, and long ones once it is
 * not. */
TEST(slots_that_follow_a_threads_past_do_not_bias_its_time)
{
    const uint64_t cycle = 10 * SECOND, awake = 300 * MILLISECOND, cycles = 20000;
    struct look_plan plan = plan_for(&usual_pace, DEFAULT_LOOK_RATE, 800);
    uint64_t found = 0, worked = 0;
    for (struct look_slot slot = { 0 }; slot.end < cycles * cycle;) {
        bool is_awake = slot.due % cycle < awake;
        found += is_awake ? slot.end - slot.start : 0;
        worked = is_awake ? slot.due : worked;
        slot = look_plan_slot(&plan, slot.end, (struct thread_past){ slot.end - worked, .has_worked = true });
    }
    ck_assert_double_eq_tol((double)found / (double)(cycles * awake), 1, 0.03);
}

static uint64_t slot_for(struct look_plan *plan, uint64_t quiet, uint64_t between_runs)
{
    return look_plan_slot(plan, 0, (struct thread_past){ quiet, between_runs, true }).end;
}

TEST(a_thread_earns_its_long_slots)
{
    struct look_plan plan = plan_for(&usual_pace, DEFAULT_LOOK_RATE, 800);
    ck_assert_uint_eq(slot_for(&plan, 0, 0), SECOND / 99);
    ck_assert_uint_eq(slot_for(&plan, SECOND / 2, 0), SECOND / 16);
    ck_assert_uint_eq(slot_for(&plan, 60 * SECOND, 0), plan.idle_slot);
    ck_assert_uint_eq(slot_for(&plan, 0, 60 * SECOND), usual_pace.round);
}
