/* The agent's estimates against a model of HotSpot's heap sampler, in which each new thread seeds the one
 * generator anew. */
#include "agent/sample_distances.h"

#include <math.h>

#include "agent/shared/allocation_wire.h"
#include "attach/events/memory/allocations.h"
#include "tests/unit/fake_vm.h"
#include "tests/unit/support.h"

#define KIB ((uint64_t)1024)

static unsigned short generator[3];
static uint64_t allocated, until_sample;
static bool is_carrier, is_switching, shortens_distances;

static void draw_distance(void)
{
    until_sample = 1 + (uint64_t)(-log(erand48(generator)) * (double)fake_sampling_interval);
}

static void begin(int jdk)
{
    fake_sampling_interval = USUAL_INTERVAL;
    shortens_distances = jdk == 11;
    ck_assert_int_eq(distances_begin(USUAL_INTERVAL, jdk), 0);
}

static void start_thread(uint32_t address)
{
    memcpy(generator, (unsigned short[]){ address & 0xffff, address >> 16, 0 }, sizeof(generator));
    draw_distance();
    allocated = 0;
    distances_thread_started(address, 0);
}

static void start_many_threads(void)
{
    for (int i = 0; i < 20; i++) {
        distances_thread_ended();
        start_thread(0x1000);
    }
}

/* Returns the estimate of the bytes, over the truth. */
static double allocate(unsigned count, uint64_t size)
{
    uint64_t estimate = 0;
    for (unsigned i = 0; i < count; i++) {
        allocated += size;
        if (size < until_sample) {
            until_sample -= size;
            continue;
        }
        draw_distance();
        if (shortens_distances && until_sample > size)
            until_sample -= size;
        if (!is_switching)
            estimate += allocation_weight(size, distances_take_sample(size, allocated, is_carrier), 1);
    }
    return (double)estimate / (double)(count * size);
}

/* At a fixed interval, these threads would be sampled never, always in their first quarter, or always in
 * the rest. */
TEST(short_threads_at_one_address_get_the_bytes_of_each_of_their_stacks)
{
    const uint32_t addresses[] = { 0x1000, 0x2b20, 0x2800 };
    const unsigned threads = 100000;
    begin(17);
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        double first = 0, rest = 0;
        for (unsigned n = 0; n < threads; n++) {
            start_thread(addresses[i]);
            first += allocate(16, KIB) / threads;
            rest += allocate(48, KIB) / threads;
            distances_thread_ended();
        }
        ck_assert_double_eq_tol(first, 1, 0.06);
        ck_assert_double_eq_tol(rest, 1, 0.06);
    }
}

TEST(a_random_interval_keeps_the_shares_of_small_and_large_objects)
{
    const unsigned rounds = 20000;
    double small = 0, middle = 0, huge = 0;
    begin(17);
    start_many_threads();
    for (unsigned n = 0; n < rounds; n++) {
        huge += allocate(1, 8192 * KIB) / rounds;
        small += allocate(128, KIB) / rounds;
        middle += allocate(1, 512 * KIB) / rounds;
    }
    ck_assert_double_eq_tol(small, 1, 0.06);
    ck_assert_double_eq_tol(middle, 1, 0.03);
    ck_assert_double_eq_tol(huge, 1, 0.01);
}

TEST(small_objects_behind_a_large_one_get_their_own_bytes_on_jdk_11)
{
    const unsigned rounds = 100000;
    double large = 0, behind = 0, rest = 0;
    begin(11);
    start_thread(0x1000);
    for (unsigned n = 0; n < rounds; n++) {
        large += allocate(1, 192 * KIB) / rounds;
        behind += allocate(8, 16 * KIB) / rounds;
        rest += allocate(64, 16 * KIB) / rounds;
    }
    ck_assert_double_eq_tol(large, 1, 0.03);
    ck_assert_double_eq_tol(behind, 1, 0.03);
    ck_assert_double_eq_tol(rest, 1, 0.03);
}

TEST(samples_that_the_jvm_keeps_quiet_about_do_not_add_to_a_carriers_other_stacks)
{
    const unsigned rounds = 2000000;
    double told = 0;
    begin(21);
    start_many_threads();
    is_carrier = true;
    for (unsigned n = 0; n < rounds; n++) {
        is_switching = false;
        told += allocate(1, 2 * KIB) / rounds;
        is_switching = true;
        allocate(1, 6 * KIB);
    }
    ck_assert_double_eq_tol(told, 1, 0.08);
}

TEST(the_interval_stays_fixed_until_many_threads_start)
{
    begin(17);
    for (uint64_t counter = 100; counter < 1000; counter += 100)
        ck_assert_uint_eq(distances_take_sample(16, counter, false), USUAL_INTERVAL);
    start_thread(0x1000);
    ck_assert_uint_eq(fake_sampling_interval, USUAL_INTERVAL);
    start_many_threads();
    ck_assert_uint_ne(fake_sampling_interval, USUAL_INTERVAL);
}

TEST(a_random_interval_that_a_delayed_thread_sets_lasts_for_one_sample)
{
    begin(17);
    distances_take_sample(16, 100, false);
    fake_sampling_interval = 16; /* drawn while threads still started, and held up by a safepoint since */
    distances_take_sample(16, 200, false);
    ck_assert_uint_eq(fake_sampling_interval, USUAL_INTERVAL);
}

TEST(a_sample_that_the_jvm_takes_whatever_the_object_stands_only_for_itself)
{
    begin(11);
    start_thread(0x1000);
    ck_assert_uint_eq(distances_take_sample(24, 24, false), 0);
    ck_assert_uint_gt(distances_take_sample(24, 4800, false), 0);
    begin(25);
    ck_assert_uint_eq(distances_take_sample(24, 1 << 30, false), 0);
    ck_assert_uint_eq(distances_take_sample(24, 2U << 30, false), USUAL_INTERVAL);
    ck_assert_uint_eq(allocation_weight(24, 0, 1), 24);
}
