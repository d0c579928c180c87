#include "attach/events/memory/held_samples.h"

#include "tests/unit/support.h"

#define NAMED_ID 1000

static struct raw_sample *stored;
static uint64_t by_leaf[3];
static size_t named;

static void take(struct event_sink *sink, struct raw_sample sample)
{
    (void)sink;
    by_leaf[sample.chain[1]] += sample.weight;
    arrput(stored, sample);
}

static void name_thread(struct event_sink *sink, struct raw_sample *sample)
{
    (void)sink;
    named++;
    sample->thread.id += NAMED_ID;
}

static struct event_sink sink = { take, .name_thread = name_thread };
static struct held_samples held = { &sink };

static void add(uint64_t key, uint64_t time, uint64_t leaf, uint64_t weight)
{
    const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, leaf };
    held_samples_add(&held, key,
                     (struct raw_sample){ .time = time,
                                          .thread = { 7, "main" },
                                          .weight = weight,
                                          .chain = chain,
                                          .chain_size = COUNT_OF(chain) });
}

TEST(held_samples_are_named_at_once_and_those_that_stay_are_stored_in_order_of_time)
{
    add(1, 30, 0, 100);
    add(2, 20, 1, 200);
    add(3, 10, 1, 400);
    add(4, 15, 2, 1);
    add(4, 40, 2, 800);
    held_samples_drop(&held, 2);
    held_samples_drop(&held, 9);
    held_samples_scale(&held, 1, 2);
    ck_assert_uint_eq(named, 5);
    ck_assert_ptr_null(stored);

    held_samples_store(&held);
    ck_assert_uint_eq(held_samples_count(&held), 0);
    ck_assert_uint_eq(arrlenu(stored), 3);
    ck_assert(stored[0].time == 10 && stored[1].time == 30 && stored[2].time == 40);
    ck_assert(by_leaf[0] == 200 && by_leaf[1] == 400 && by_leaf[2] == 800);
    ck_assert(stored->thread.id == NAMED_ID + 7 && stored->thread.is_named && !stored->thread.name);
    arrfree(stored);
}

TEST(full_held_samples_keep_their_sums_and_a_huge_block_its_size)
{
    const uint64_t count = 200000, huge = (uint64_t)1 << 32;
    size_t peak = 0;
    held.size_max = 1 << 20;
    add(0, 0, 2, huge);
    for (uint64_t key = 1; key <= count; key++) {
        add(key, key, key > count / 4, 1000);
        if (key % 2 == 0)
            held_samples_drop(&held, key - 1);
        peak = held.size > peak ? held.size : peak;
    }
    ck_assert_uint_le(peak, held.size_max);
    held_samples_store(&held);
    ck_assert_double_eq_tol((double)by_leaf[0] / 1000 / (double)count, 0.125, 0.0125);
    ck_assert_double_eq_tol((double)by_leaf[1] / 1000 / (double)count, 0.375, 0.025);
    ck_assert_uint_eq(by_leaf[2], huge);
    arrfree(stored);
}
