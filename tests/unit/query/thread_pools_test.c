#include "attach/query/thread_pools.h"

#include "attach/base/error.h"
#include "tests/unit/support.h"

TEST(a_pool_has_a_star_for_the_last_number_and_for_ids)
{
    static const char *const cases[][2] = {
        { "req-17", "req-*" },
        { "pool-1-thread-7", "pool-1-thread-*" },
        { "http-nio-8080-exec-3", "http-nio-8080-exec-*" },
        { "session-12-reader", "session-*-reader" },
        { "C2 CompilerThread0", "C2 CompilerThread*" },
        { "G1 Service", "G1 Service" },
        { "GC Thread#10", "GC Thread#*" },
        { "job-550e8400-e29b-41d4-a716-446655440000", "job-*" },
        { "trace-7f3a9c0d-step-2", "trace-*-step-*" },
        { "decaffed-1", "decaffed-*" },
        { "[virtual threads]", "[virtual threads]" },
        { "7", "*" },
        { "", "" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *pool = thread_pool_name(cases[i][0]), *again = thread_pool_name(pool);
        ck_assert_str_eq(pool, cases[i][1]);
        ck_assert_str_eq(again, pool);
        free(pool);
        free(again);
    }
}

TEST(only_a_large_pool_loses_the_names_of_its_threads)
{
    struct thread_pools pools = { 0 };
    for (int i = 0; i < 2000; i++) {
        thread_pools_add(&pools, TEXT("req-%d", i), true);
        thread_pools_add(&pools, TEXT("user-%d-call-1", i), true);
        thread_pools_add(&pools, TEXT("consumer-%d", i % VIRTUAL_POOL_MAX), true);
        thread_pools_add(&pools, TEXT("exec-%d", i), false);
    }
    ck_assert_str_eq(thread_pools_add(&pools, "req-5000", true), "req-*");
    ck_assert_str_eq(thread_pools_final_name(&pools, "req-0"), "req-*");
    ck_assert_str_eq(thread_pools_final_name(&pools, "user-0-call-1"), "user-*-call-*");
    ck_assert_str_eq(thread_pools_final_name(&pools, "consumer-3"), "consumer-3");
    ck_assert_str_eq(thread_pools_final_name(&pools, "exec-1999"), "exec-1999");
    thread_pools_free(&pools);
}

TEST(names_that_form_no_pool_take_bounded_memory)
{
    struct thread_pools pools = { 0 };
    const char *shown = NULL;
    for (int i = 0; i < 26 * 26 * 26; i++)
        shown =
            thread_pools_add(&pools, TEXT("%c%c%c", 'a' + i % 26, 'a' + i / 26 % 26, 'a' + i / 676), true);
    ck_assert_str_eq(shown, OTHER_THREADS);
    ck_assert_str_eq(thread_pools_add(&pools, "aaa", true), "aaa");
    ck_assert_uint_eq(shlenu(pools.threads), THREAD_NAMES_MAX);
    ck_assert_uint_eq(shlenu(pools.families), 2 * (size_t)THREAD_NAMES_MAX);
    thread_pools_free(&pools);
}
