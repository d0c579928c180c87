#include "agent/shared/clock.h"
#include "attach/os/cpu_quota.h"
#include "tests/unit/support.h"

TEST(both_versions_of_cgroups_tell_their_throttling)
{
    struct throttling first = cpu_quota_parse_stat("nr_periods 9\nnr_throttled 7\nthrottled_time 5000\n"),
                      second = cpu_quota_parse_stat(
                          "usage_usec 1\nnr_periods 9\nnr_throttled 7\nthrottled_usec 5\nnr_bursts 0\n"),
                      none = cpu_quota_parse_stat("usage_usec 1\n");
    ck_assert(first.periods == 7 && first.time == 5000);
    ck_assert(second.periods == 7 && second.time == 5000);
    ck_assert(none.periods == 0 && none.time == 0);
}

/* For ten periods, in milliseconds. */
static double stall(uint64_t quota, uint64_t counted)
{
    struct cpu_limit limit = { quota * MILLISECOND, 100 * MILLISECOND };
    return (double)cpu_quota_stalled_time(&limit, (struct throttling){ 10, 10 * counted * MILLISECOND }) /
           1e7;
}

/* The first three are of 1, 2 and 40 CPUs. */
TEST(a_stall_has_one_length_on_any_number_of_cpus)
{
    ck_assert_double_eq_tol(stall(50, 50), 50, 0.1);
    ck_assert_double_eq_tol(stall(50, 150), 75, 0.1);
    ck_assert_double_eq_tol(stall(200, 3800), 95, 0.1);
    ck_assert_double_eq_tol(stall(10, 3), 3, 0.1);
    ck_assert_double_eq(stall(50, 0), 0);
}
