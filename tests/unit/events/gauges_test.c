#include "agent/shared/clock.h"
#include "attach/events/gauges/allocation_total.h"
#include "attach/events/gauges/gauges_producer.h"
#include "attach/events/gauges/heaviest_pools.h"
#include "tests/unit/fake_jvm.h"
#include "tests/unit/support.h"

#define MEGABYTE ((uint64_t)1 << 20)
#define IN_THREAD(member) offsetof(struct made_up_thread, member)

/* An address is an offset in this. A thread is its own OSThread. */
static struct made_up_memory {
    uint64_t null, first, count;
    struct made_up_thread {
        uint64_t next, os_thread, id, retired, start, top;
    } threads[3];
} memory;

static size_t reads_until_retirement;

/* The first thread's TLAB is retired in two steps, with a read between them. */
static bool read_memory(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    (void)port;
    bool is_read = fake_memory_read(&memory, sizeof(memory), address, out, size);
    if (size > 8 && reads_until_retirement && --reads_until_retirement == 0)
        memory.threads[0].start = memory.threads[0].top = 0;
    return is_read;
}

static const struct jvm_memory port = { read_memory };
static const struct thread_layout layout = { .first_thread_address = offsetof(struct made_up_memory, first),
                                             .list_address = VM_MISSING,
                                             .thread_count_address = offsetof(struct made_up_memory, count),
                                             .os_thread = IN_THREAD(os_thread),
                                             .os_thread_id = IN_THREAD(id) };
static struct thread_list list = { &port, &layout };
static struct thread_bytes meter = { &list, { IN_THREAD(retired), IN_THREAD(start), IN_THREAD(top) } };

static void start_thread(size_t index, uint64_t id, uint64_t bytes)
{
    uint64_t address = offsetof(struct made_up_memory, threads) + index * sizeof(*memory.threads);
    memory.threads[index] = (struct made_up_thread){ memory.first, address, id, bytes };
    memory.first = address;
    memory.count++;
}

static void end_newest_thread(size_t index)
{
    memory.first = memory.threads[index].next;
    memory.count--;
}

static struct thread_gains read_threads(bool reads_all)
{
    struct thread_gains gains;
    ck_assert(thread_bytes_read_active(&meter, &gains));
    if (reads_all)
        thread_bytes_read_resting(&meter, &gains);
    return gains;
}

TEST(threads_count_from_the_first_reading_or_from_their_start)
{
    start_thread(0, 10, 5000);
    ck_assert_uint_eq(read_threads(true).bytes, 0);
    memory.threads[0].start = 1000;
    memory.threads[0].top = 1300;
    start_thread(1, 11, 40);
    ck_assert_uint_eq(read_threads(false).bytes, 40);
    ck_assert_uint_eq(read_threads(true).bytes, 300);
    memory.threads[0].top = 1307;
    ck_assert_uint_eq(read_threads(false).bytes, 7);
}

TEST(a_thread_that_has_ended_passes_nothing_on_to_its_memory)
{
    start_thread(0, 10, 0);
    start_thread(1, 11, 900);
    read_threads(true);
    end_newest_thread(1);
    start_thread(1, 12, 200);
    struct thread_gains gains = read_threads(true);
    ck_assert(gains.bytes == 200 && gains.ended == 1 && gains.bytes_of_ended == 900 && gains.begun == 1);
    end_newest_thread(1);
    memory.threads[1].retired = 777777;
    gains = read_threads(true);
    ck_assert(gains.bytes == 0 && gains.ended == 1 && gains.bytes_of_ended == 200);
}

TEST(a_tlab_that_is_retired_meanwhile_counts_once)
{
    start_thread(0, 10, 0);
    read_threads(true);
    memory.threads[0].retired = 300;
    memory.threads[0].start = 1000;
    memory.threads[0].top = 1300;
    reads_until_retirement = 1;
    ck_assert_uint_eq(read_threads(true).bytes, 300);
}

TEST(a_list_of_threads_that_runs_in_a_circle_is_refused)
{
    start_thread(0, 10, 0);
    memory.threads[0].next = memory.first;
    ck_assert(!thread_bytes_read_active(&meter, &(struct thread_gains){ 0 }));
}

TEST(only_the_heaviest_pools_are_kept_each_with_its_heaviest_thread)
{
    static char *const names[][2] = { { "a-1", "a-*" }, { "a-2", "a-*" }, { "b", "b" },  { "c", "c" },
                                      { "d", "d" },     { "e", "e" },     { NULL, NULL } };
    static const uint64_t gains[] = { 30, 40, 5, 60, 20, 10, 500 };
    struct gauge_reading reading = { 0 };
    for (size_t i = 0; i < COUNT_OF(gains); i++) {
        struct metered_thread thread = { i + 1, .gained = gains[i], .name = names[i][0],
                                         .pool = names[i][1] };
        hmputs(meter.threads, thread);
    }
    heaviest_pools_find(&meter, &reading);
    ck_assert(reading.pool_count == 4 && reading.pools[0].bytes == 70 && reading.pools[3].bytes == 10);
    ck_assert_str_eq(reading.pools[0].thread, "a-2");
    ck_assert_str_eq(reading.pools[1].pool, "c");
}

static uint64_t advance(struct allocation_total *total, uint64_t exited, uint64_t started,
                        struct thread_gains gains)
{
    return allocation_total_advance(total, &(struct jvm_totals){ 0, 0, exited, started }, &gains, true);
}

TEST(the_total_has_the_bytes_of_ended_threads_once)
{
    struct allocation_total total = { 0 };
    ck_assert_uint_eq(advance(&total, 1000, 5, (struct thread_gains){ 0 }), GAUGE_UNKNOWN);
    ck_assert_uint_eq(advance(&total, 1400, 6, (struct thread_gains){ 50 }), 450);
    ck_assert_uint_eq(advance(&total, 1400, 6, (struct thread_gains){ 7, .ended = 1, 300 }), 7);
    ck_assert_uint_eq(advance(&total, 1720, 6, (struct thread_gains){ 0 }), 20);
}

TEST(without_symbols_the_total_is_known_only_while_no_thread_ends)
{
    struct allocation_total total = { 0 };
    advance(&total, GAUGE_UNKNOWN, 5, (struct thread_gains){ 0 });
    ck_assert_uint_eq(advance(&total, GAUGE_UNKNOWN, 6, (struct thread_gains){ 50, .begun = 1 }), 50);
    ck_assert_uint_eq(advance(&total, GAUGE_UNKNOWN, 7, (struct thread_gains){ 50 }), GAUGE_UNKNOWN);
    ck_assert_uint_eq(advance(&total, GAUGE_UNKNOWN, 7, (struct thread_gains){ 50, .ended = 1 }),
                      GAUGE_UNKNOWN);
}

TEST(resting_threads_are_read_unless_the_active_ones_explain_the_heap)
{
    struct allocation_total total = { 0 };
    const struct thread_gains gains = { 20 * MEGABYTE };
    advance(&total, 0, 0, (struct thread_gains){ 0 });
    ck_assert(!allocation_total_needs_all(&total, &(struct jvm_totals){ 21 * MEGABYTE }, &gains));
    ck_assert(allocation_total_needs_all(&total, &(struct jvm_totals){ 110 * MEGABYTE }, &gains));
    ck_assert(allocation_total_needs_all(&total, &(struct jvm_totals){ 21 * MEGABYTE, 1 }, &gains));
    ck_assert(allocation_total_needs_all(&total, &(struct jvm_totals){ GAUGE_UNKNOWN }, &gains));
}

TEST(the_interval_stretches_to_keep_the_cost_at_a_thousandth)
{
    ck_assert_uint_eq(gauges_interval(MILLISECOND / 5, true), SECOND);
    ck_assert_uint_eq(gauges_interval(4 * MILLISECOND, true), 4 * SECOND);
    ck_assert_uint_eq(gauges_interval(4 * MILLISECOND, false), SECOND);
    ck_assert_uint_eq(gauges_interval(SECOND, true), 30 * SECOND);
}
