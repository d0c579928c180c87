#include "attach/diagnosis/comparison.h"

#include <math.h>
#include <stdlib.h>

#include "tests/unit/support.h"

static struct change total_change(enum basis basis, struct extent base, double before, struct extent other,
                                  double after)
{
    struct comparison comparison = comparison_of(basis, &base, before, &other, after);
    return change_of(&comparison, before, after, 1, 0);
}

static struct extent job(double seconds)
{
    return (struct extent){ seconds, .ends_with_jvms = true };
}

static struct extent stretch(double seconds)
{
    return (struct extent){ seconds };
}

TEST(a_job_that_takes_twice_as_long_has_doubled)
{
    struct change change = total_change(BASIS_AUTO, job(1), 2000, job(2), 4000);
    ck_assert_double_eq(change.percent, 100);
    ck_assert(change_exceeds(&change, 10));
    ck_assert(!change_exceeds(&change, 100));
}

TEST(a_longer_stretch_of_the_same_load_is_no_change)
{
    struct change change = total_change(BASIS_AUTO, stretch(10), 2000, stretch(30), 6000);
    ck_assert_double_eq(change.before, 6000);
    ck_assert_int_eq(change_direction(&change), 0);
    ck_assert_double_eq(total_change(BASIS_AUTO, job(10), 2000, stretch(30), 6000).percent, 0);
    ck_assert_double_eq(total_change(BASIS_AUTO, stretch(30), 6000, stretch(10), 3000).percent, 50);
}

TEST(the_user_can_choose_the_basis_but_without_a_length_amounts_count_as_they_are)
{
    ck_assert_double_eq(total_change(BASIS_SECOND, job(1), 2000, job(2), 4000).percent, 0);
    ck_assert_double_eq(total_change(BASIS_RUN, stretch(1), 2000, stretch(2), 4000).percent, 100);
    ck_assert_double_eq(total_change(BASIS_SECOND, stretch(0), 2000, stretch(2), 4000).percent, 100);
    ck_assert_double_eq(total_change(BASIS_NONE, job(1), 2000, job(1), 8e9).percent, 0);
}

TEST(another_rate_of_sampling_is_no_change_but_the_coarser_one_sets_the_noise)
{
    const struct extent fine = { 1, true, .period = 1e6 }, coarse = { 1, true, .period = 1e7 };
    struct change up = total_change(BASIS_AUTO, coarse, 200, fine, 2000),
                  down = total_change(BASIS_AUTO, fine, 2000, coarse, 200);
    ck_assert_double_eq(up.percent, 0);
    ck_assert_double_eq_tol(down.percent, 0, 1e-9);
    ck_assert_double_eq_tol(up.noise, down.noise, 1e-9);
    ck_assert_double_gt(up.noise, 2 * total_change(BASIS_AUTO, fine, 2000, fine, 2000).noise);
}

TEST(bytes_are_as_noisy_as_the_samples_behind_them)
{
    const struct extent bytes = { 1, true, .grain = 4e6 };
    ck_assert_double_eq_tol(total_change(BASIS_AUTO, bytes, 100 * 4e6, bytes, 120 * 4e6).noise,
                            total_change(BASIS_AUTO, job(1), 100, job(1), 120).noise, 1e-9);
}

TEST(a_change_has_the_sign_of_the_amounts_whatever_its_share_does)
{
    const struct extent run = job(1);
    struct comparison comparison = comparison_of(BASIS_AUTO, &run, 1000, &run, 4000);
    struct change grown = change_of(&comparison, 560, 913, 10, 0),
                  fallen = change_of(&comparison, 400, 100, 10, 0),
                  moved = change_of(&comparison, 560, 913, 10, 300);
    ck_assert_int_eq(change_direction(&grown), 1);
    ck_assert_int_eq(change_direction(&fallen), -1);
    ck_assert(!change_exceeds(&fallen, 0));
    ck_assert_int_eq(change_direction(&moved), 0);
}

static double draw_samples(double mean, unsigned short seed[3])
{
    int count = 0;
    double time = -log(1 - erand48(seed));
    for (; time < mean; count++)
        time -= log(1 - erand48(seed));
    return count;
}

#define TRIES 100
#define METHODS 200

/* How many tries fail a gate. A base of a second has 2,000 samples, the nth method 1/n of the first one's.
 * The first method then grows by a part of the total. */
static int failures_of(double limit, double base_seconds, double seconds, double growth)
{
    unsigned short seed[3] = { 1, 2, 3 };
    const struct extent base = stretch(base_seconds), other = stretch(seconds);
    int failures = 0;
    for (int try = 0; try < TRIES; try++) {
        double before[METHODS + 1] = { 0 }, after[METHODS + 1] = { 0 }; /* the totals come first */
        for (int i = 1; i <= METHODS; i++) {
            before[0] += before[i] = draw_samples(base_seconds * 340 / i, seed);
            after[0] += after[i] = draw_samples(seconds * (340.0 / i + (i == 1 ? 2000 * growth : 0)), seed);
        }
        struct comparison comparison = comparison_of(BASIS_AUTO, &base, before[0], &other, after[0]);
        bool fails = false;
        for (int i = 0; i <= METHODS; i++) {
            struct change change = change_of(&comparison, before[i], after[i], i ? METHODS : 1, 0);
            fails |= change_exceeds(&change, limit);
        }
        failures += fails;
    }
    return failures;
}

TEST(chance_alone_seldom_fails_even_a_gate_of_zero_whatever_the_lengths)
{
    ck_assert_int_le(failures_of(0, 1, 1, 0), 2);
    ck_assert_int_le(failures_of(0, 0.05, 2, 0), 2);
    ck_assert_int_le(failures_of(0, 2, 0.05, 0), 2);
}

TEST(a_growth_well_above_the_limit_always_fails_and_one_below_it_never)
{
    ck_assert_int_eq(failures_of(10, 1, 1, 0.25), TRIES);
    ck_assert_int_eq(failures_of(10, 1, 1, 0.08), 0);
}
