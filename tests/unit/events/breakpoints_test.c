#include <errno.h>
#include <signal.h>

#include "agent/shared/clock.h"
#include "attach/events/pauses/breakpoint_trial.h"
#include "attach/events/pauses/breakpoints.h"
#include "attach/events/pauses/hit_budget.h"
#include "tests/unit/support.h"

static struct trial_verdict verdict_on(void (*hit_each)(void), uint64_t time)
{
    struct breakpoint_trial trial;
    breakpoint_trial_start(&trial, hit_each, clock_now() + time);
    for (; trial.verdict.code == -EINPROGRESS; clock_sleep(MILLISECOND))
        breakpoint_trial_poll(&trial, clock_now());
    breakpoint_trial_end(&trial);
    return trial.verdict;
}

static void hit_and_trap(void)
{
    breakpoint_trial_hit_each();
    raise(SIGTRAP);
}

static void hit_twice(void)
{
    breakpoint_trial_hit_each();
    breakpoint_trial_hit_each();
}

static void hit_none(void)
{
}

static void hit_for_ever(void)
{
    for (;;)
        breakpoint_trial_hit_each();
}

/* Where no breakpoint can be set, each trial ends with that refusal. */
TEST(a_trial_fails_unless_each_hit_counts_once_and_no_signal_comes)
{
    struct trial_verdict sound = verdict_on(breakpoint_trial_hit_each, 3 * SECOND);
    int expected = sound.code ? sound.code : -EPROTO;
    ck_assert(sound.code || (sound.hit_cost > 0 && sound.hit_cost < SECOND));
    ck_assert_int_eq(verdict_on(hit_and_trap, 3 * SECOND).code, expected);
    ck_assert_int_eq(verdict_on(hit_twice, 3 * SECOND).code, expected);
    ck_assert_int_eq(verdict_on(hit_none, 3 * SECOND).code, expected);
    int endless = verdict_on(hit_for_ever, 20 * MILLISECOND).code;
    ck_assert(endless == -ETIMEDOUT || (sound.code && endless == sound.code));
}

TEST(a_breakpoint_lasts_only_while_its_hits_are_read)
{
    static volatile uint32_t variable;
    struct breakpoints set = { 0 };
    struct hit hit;
    if (verdict_on(breakpoint_trial_hit_each, 3 * SECOND).code < 0 ||
        breakpoints_open(&set, 0, &(struct breakpoint){ 0, (uintptr_t)&variable, sizeof(variable) }, 1) < 0)
        return; /* this machine has none */
    const uint32_t many = 2 * UNREAD_HITS_MAX;
    for (uint32_t i = 0; i < many; i++) {
        variable = i;
        ck_assert(breakpoints_next(&set, UINT64_MAX, &hit) && !set.is_off);
    }
    for (uint32_t i = 0; i < many; i++)
        variable = i;
    ck_assert_uint_le(breakpoints_count(&set, 0), many + UNREAD_HITS_MAX);
    ck_assert(breakpoints_next(&set, UINT64_MAX, &hit) && set.is_off);
    breakpoints_close(&set);
}

/* The share of a minute, in thousandths, that hits of 20 µs take at this rate. The JVM may hide its count. */
static uint64_t share_at(uint64_t safepoints_a_round, bool has_count, struct hit_budget *budget, bool *is_on)
{
    uint64_t start = budget->counted_at + budget->paid_at + SECOND, count = budget->count, spent = 0;
    for (uint64_t now = start; now < start + 60 * SECOND; now += 100 * MILLISECOND) {
        count += has_count ? safepoints_a_round : 0;
        for (uint64_t i = 0; *is_on && i < 6 * safepoints_a_round; i++, spent += budget->hit_cost)
            hit_budget_charge(budget, now);
        *is_on = *is_on ? !hit_budget_is_spent(budget, now) : hit_budget_has_recovered(budget, now, count);
    }
    return spent / (60 * MILLISECOND);
}

TEST(a_storm_stays_within_the_allowance_and_the_breakpoints_return_after_it)
{
    struct hit_budget budget = { 5 * MILLISECOND, 20 * MICROSECOND };
    bool is_on = true;
    ck_assert(share_at(3, true, &budget, &is_on) == 3 && is_on);
    ck_assert(share_at(100, true, &budget, &is_on) == 0 && !is_on);
    ck_assert(share_at(1, true, &budget, &is_on) == 1 && is_on);
    ck_assert_uint_le(share_at(100, false, &budget, &is_on), 5);
}
