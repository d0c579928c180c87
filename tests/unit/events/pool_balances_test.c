#include "attach/events/memory/pool_balances.h"

#include "attach/base/error.h"
#include "tests/unit/support.h"

#define INTERVAL DEFAULT_INTERVAL
#define SIZE 64

static struct pool_balances balances = { INTERVAL };

static void tell(enum reading_occasion occasion, int32_t tid, const char *name, uint64_t allocated)
{
    pool_balances_read(&balances,
                       &(struct wire_reading){ allocated, tid, occasion, occasion == READ_AT_START }, name);
}

static uint64_t sample(int32_t tid, const char *name, uint64_t allocated)
{
    return pool_balances_weigh(&balances, &(struct wire_reading){ allocated, tid }, name, SIZE, INTERVAL);
}

static uint64_t unsampled(const char *thread)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < arrlenu(balances.unsampled); i++)
        if (!thread || strcmp(balances.unsampled[i].thread, thread) == 0)
            bytes += balances.unsampled[i].bytes;
    return bytes;
}

TEST(a_pool_of_short_threads_gets_its_bytes_and_its_stacks_keep_their_shares)
{
    const uint64_t threads = 400000, each = INTERVAL / 64;
    unsigned short random[3] = { 1 };
    uint64_t early = 0, late = 0;
    for (int32_t tid = 1; tid <= (int32_t)threads; tid++) {
        tell(READ_AT_START, tid, tid % 2 ? "req-7" : "req-12", 0);
        if (erand48(random) < 1.2 / 64) { /* the JVM takes too many */
            uint64_t position = SIZE + (uint64_t)(erand48(random) * (double)(each - SIZE));
            *(position < each / 4 ? &early : &late) += sample(tid, "req-1", position);
        }
        tell(READ_AT_END, tid, "req-1", each);
    }
    pool_balances_settle(&balances);
    ck_assert_uint_eq(early + late + unsampled("req-*"), threads * each);
    ck_assert_double_eq_tol((double)early / (double)(threads * each), 0.25, 0.02);
    ck_assert_double_eq_tol((double)late / (double)(threads * each), 0.75, 0.02);
    ck_assert_uint_le(arrlenu(balances.unsampled), 3);
    ck_assert_uint_eq(hmlenu(balances.threads), 0);
    pool_balances_free(&balances);
}

TEST(an_old_thread_counts_from_its_first_reading_and_gets_no_more_than_it_has_allocated)
{
    tell(READ_AT_POLL, 1, "never sampled 1", 7000);
    tell(READ_AT_POLL, 2, "main", 9000);
    uint64_t weight = sample(2, "main", 10000);
    ck_assert_uint_le(weight, 1000);
    tell(READ_AT_POLL, 2, "main", 9010); /* it was read before the sample */
    tell(READ_AT_POLL, 1, "never sampled 1", 7500);
    pool_balances_settle(&balances);
    ck_assert_uint_eq(unsampled("never sampled 1"), 500);
    ck_assert_uint_eq(weight + unsampled("main"), 1000);
    pool_balances_free(&balances);
}

TEST(a_renamed_thread_keeps_its_balance_and_no_task_gets_the_bytes_of_another)
{
    tell(READ_AT_START, 1, "export", 0);
    tell(READ_AT_POLL, 1, "idle", INTERVAL);
    ck_assert_uint_eq(sample(1, "search", INTERVAL + SIZE), INTERVAL);
    pool_balances_settle(&balances);
    ck_assert_uint_eq(unsampled(OTHER_THREADS), SIZE);
    ck_assert_uint_eq(unsampled(NULL), SIZE);
    pool_balances_free(&balances);
}

TEST(bytes_that_chance_does_not_explain_go_to_no_stack)
{
    tell(READ_AT_POLL, 1, "main", 1);
    ck_assert_uint_eq(sample(1, "main", 1 + 100 * INTERVAL), INTERVAL);
    ck_assert_uint_eq(unsampled("main"), 99 * INTERVAL - SIZE);
    arrclear(balances.unsampled);

    tell(READ_AT_POLL, 1, "main", 1 + 103 * INTERVAL);
    tell(READ_ALL_THREADS, 9, "", 0);
    ck_assert_uint_eq(unsampled(NULL), 0);
    balances.has_lost_samples = true;
    tell(READ_ALL_THREADS, 9, "", 0);
    ck_assert_uint_eq(unsampled("main"), 3 * INTERVAL + SIZE);
    pool_balances_free(&balances);
}

TEST(the_bytes_of_carriers_belong_to_the_virtual_threads)
{
    struct wire_reading reading = { 1000, 1, READ_AT_POLL, .is_carrier = true };
    pool_balances_read(&balances, &reading, "ForkJoinPool-1-worker-1");
    reading = (struct wire_reading){ 1000 + 3 * INTERVAL, 1, READ_AT_SAMPLE, .is_carrier = true };
    ck_assert_uint_eq(pool_balances_weigh(&balances, &reading, VIRTUAL_THREADS, SIZE, INTERVAL), INTERVAL);
    pool_balances_settle(&balances);
    ck_assert_uint_eq(unsampled(VIRTUAL_THREADS), 2 * INTERVAL);
    pool_balances_free(&balances);
}

TEST(without_a_count_a_sample_keeps_its_estimate)
{
    ck_assert_uint_eq(sample(1, "no counters", 0), INTERVAL);
    ck_assert_uint_eq(sample(2, "hidden from polls", 1 << 30), INTERVAL);
    pool_balances_settle(&balances);
    ck_assert_uint_eq(unsampled(NULL), 0);
    pool_balances_free(&balances);
}

TEST(threads_that_are_named_by_an_id_are_one_pool_and_keep_their_stacks)
{
    const unsigned threads = 2 * POOLS_MAX, each = INTERVAL / 64;
    uint64_t sampled = 0;
    for (unsigned i = 1; i <= threads; i++) {
        const char *name = TEXT("job-%08x-e29b-41d4-a716-446655440000", random_below(UINT32_MAX));
        tell(READ_AT_START, 5, name, 0);
        sampled += i % 64 == 0 ? sample(5, name, each) : 0;
        tell(READ_AT_END, 5, name, each);
    }
    pool_balances_settle(&balances);
    ck_assert_int_eq(shlen(balances.pools), 1);
    ck_assert_uint_eq(sampled + unsampled("job-*"), (uint64_t)threads * each);
    ck_assert_uint_le(unsampled(NULL), INTERVAL);
    pool_balances_free(&balances);
}

TEST(unique_names_and_reused_ids_make_few_records_and_lose_nothing)
{
    const unsigned threads = 3 * POOLS_MAX;
    for (unsigned i = 0; i < threads; i++) {
        const char name[] = { (char)('a' + i % 26), (char)('a' + i / 26 % 26), (char)('a' + i / 676), 0 };
        tell(READ_AT_START, 5, name, 0);
        tell(READ_AT_POLL, 5, name, 100);
    }
    tell(READ_UNSENT, 9, "", 50);
    pool_balances_settle(&balances);
    ck_assert_uint_eq(arrlenu(balances.unsampled), POOLS_MAX + 1);
    ck_assert_uint_eq(unsampled(NULL), threads * 100 + 50);
    pool_balances_free(&balances);
}
