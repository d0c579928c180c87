#include "agent/live_table.h"

#include <errno.h>

#include "attach/base/collections.h"
#include "tests/unit/fake_vm.h"
#include "tests/unit/support.h"

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define INTERVAL (32 * KIB)
#define OBJECTS_MAX (1 << 21)

static struct live_table table;

/* By id: each object, and what a reader would know of it. */
static struct {
    struct fake_object object;
    struct wire_live told;
    uint64_t bytes;
    int stack;
} known[OBJECTS_MAX];

/* With the same lots in each run. */
static void open_table(void)
{
    live_table_open(&table);
    table.draws = 0;
}

static int tell(int fd, const struct wire_live *changes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        known[changes[i].id].told = changes[i];
    return fd;
}

/* Returns the id, or 0 if the lot was against it. */
static uint64_t sample(uint64_t size, int stack)
{
    uint64_t id = table.last_id + 1;
    struct live_object *taken;
    known[id].object.address = 0x1000;
    int rc = live_table_take(&table, &(struct vm_allocation){ .object = &known[id].object }, size, INTERVAL,
                             INTERVAL, &taken);
    if (rc < 0 || id + 1 == OBJECTS_MAX)
        ck_abort_msg("no room for object %zu", (size_t)id);
    if (rc == 0)
        return 0;
    known[id].told = taken->told;
    known[id].bytes = size > INTERVAL ? size : INTERVAL;
    known[id].stack = stack;
    live_table_publish(&table, taken, id);
    return id;
}

static void sweep(void)
{
    ck_assert_int_eq(live_table_sweep(&table, UINT64_MAX, tell, 0), 0);
}

static enum live_fate fate_after_sweep(uint64_t id)
{
    live_table_watch(&table);
    sweep();
    return (enum live_fate)known[id].told.fate;
}

static double bytes_of(int stack)
{
    double sum = 0;
    for (uint64_t id = 1; id <= table.last_id; id++)
        if (known[id].stack == stack && known[id].told.fate < FATE_COLLECTED)
            sum += (double)known[id].bytes * known[id].told.factor;
    return sum;
}

static void release(void)
{
    live_table_release(&table);
    ck_assert_int_eq(fake_weak_references, 0);
    ck_assert(table.count.load == 0 && table.kept.load == 0);
}

TEST(only_an_object_that_a_young_collection_has_moved_has_survived_it)
{
    open_table();
    uint64_t moved = sample(16, 0), dead = sample(16, 0), tenured = sample(16, 0);
    ck_assert_int_eq(fate_after_sweep(moved), FATE_UNTRIED);
    known[moved].object.address = 0x2000;
    known[dead].object.address = 0;
    ck_assert_int_eq(fate_after_sweep(moved), FATE_SURVIVED_YOUNG);
    ck_assert_int_eq(fate_after_sweep(dead), FATE_COLLECTED);
    ck_assert_int_eq(fate_after_sweep(tenured), FATE_UNTRIED);
    ck_assert_int_eq(fake_weak_references, 2);

    fake_old_collections.full++;
    uint64_t later = sample(16, 0);
    known[moved].object.address = 0;
    ck_assert_int_eq(fate_after_sweep(tenured), FATE_SURVIVED_OLD);
    ck_assert_int_eq(fate_after_sweep(moved), FATE_COLLECTED);
    ck_assert_int_eq(fate_after_sweep(later), FATE_UNTRIED);
    ck_assert_uint_eq(fake_canary_count, 0);
    release();
}

TEST(the_marking_that_was_under_way_does_not_try_a_humongous_object)
{
    open_table();
    uint64_t id = sample(8 * MIB, 0);
    fake_old_collections.concurrent_pauses += 2;
    ck_assert_int_eq(fate_after_sweep(id), FATE_UNTRIED);
    fake_old_collections.concurrent_pauses += 2;
    ck_assert_int_eq(fate_after_sweep(id), FATE_SURVIVED_OLD);
}

TEST(a_concurrent_cycle_tries_only_the_objects_that_are_older_than_a_dead_canary)
{
    fake_collector.moves_survivors = false;
    open_table();
    uint64_t before = sample(16, 0);
    ck_assert_int_eq(fate_after_sweep(before), FATE_UNTRIED);
    uint64_t during = sample(16, 0);
    known[during].object.address = 0x2000;
    ck_assert_int_eq(fate_after_sweep(during), FATE_UNTRIED);
    ck_assert_int_eq(fate_after_sweep(during), FATE_UNTRIED);
    ck_assert_uint_eq(fake_canary_count, 2); /* an idle JVM gets no more */
    fake_canaries[0].address = 0;
    ck_assert_int_eq(fate_after_sweep(before), FATE_SURVIVED_OLD);
    ck_assert_int_eq(fate_after_sweep(during), FATE_UNTRIED);

    uint64_t last = 0;
    for (int i = 0; i < 4 * CANARIES_MAX; i++) {
        last = sample(16, 0);
        live_table_watch(&table);
    }
    ck_assert_int_le(fake_weak_references, (int)table.count.load + CANARIES_MAX);
    fake_canaries[fake_canary_count - 2].address = 0;
    ck_assert_int_eq(fate_after_sweep(last - 1), FATE_SURVIVED_OLD);
    ck_assert_int_eq(fate_after_sweep(last), FATE_UNTRIED);
    release();
}

TEST(no_fate_is_told_before_the_reader_has_the_sample)
{
    open_table();
    uint64_t id = sample(16, 0);
    known[id].object.address = 0;
    ck_assert_int_eq(live_table_sweep(&table, id - 1, tell, -EPIPE), 0);
    ck_assert_int_eq(live_table_sweep(&table, id, tell, -EPIPE), -EPIPE);
    release();
}

TEST(the_sums_of_early_late_and_large_objects_stay_right_in_a_full_table)
{
    enum { EARLY, LATE, LARGE, EACH = 15 * LIVE_SLOTS, LARGE_EVERY = 1024 };
    open_table();
    for (int i = 0; i < 2 * EACH; i++) {
        sample(16, i < EACH ? EARLY : LATE);
        if (i % LARGE_EVERY == 0)
            sample(64 * MIB, LARGE);
        if (i % 1000 == 0 && live_table_is_crowded(&table))
            sweep();
    }
    sweep();
    ck_assert_int_le(fake_weak_references, LIVE_CAPACITY);
    ck_assert_int_gt(fake_weak_references, LIVE_CAPACITY / 4);
    ck_assert_double_eq_tol(bytes_of(EARLY) / (double)(EACH * INTERVAL), 1, 0.04);
    ck_assert_double_eq_tol(bytes_of(LATE) / (double)(EACH * INTERVAL), 1, 0.04);
    ck_assert_double_eq_tol(bytes_of(LARGE) * LARGE_EVERY / (double)(64 * MIB * 2 * EACH), 1, 0.04);

    for (uint64_t id = 1; id <= table.last_id; id++)
        known[id].object.address = 0;
    for (int i = 0; i < 10; i++)
        sweep();
    ck_assert_double_eq(known[sample(16, 0)].told.factor, 1);
    release();
}

TEST(a_table_that_nobody_sweeps_neither_overflows_nor_loses_bytes)
{
    enum { SAMPLES = 20 * LIVE_SLOTS };
    open_table();
    for (int i = 0; i < SAMPLES; i++)
        sample(16, 0);
    ck_assert_double_eq_tol(bytes_of(0) / (double)(SAMPLES * INTERVAL), 1, 0.05);
    release();
}

/* One run has a large error, since so few objects fit. The mean of many must not. */
TEST(objects_that_we_keep_from_young_collections_take_a_small_part_of_the_heap)
{
    enum { SMALL, HUMONGOUS, RUNS = 1000, EACH = 40 };
    fake_collector.kept_from = MIB;
    fake_collector.heap_max = 16 * MIB * LIVE_KEPT_HEAP_DIVISOR;
    open_table();
    double sum = 0;
    for (int run = 0; run < RUNS; run++) {
        for (int i = 0; i < EACH; i++) {
            sample(16, SMALL);
            sample(2 * MIB, HUMONGOUS);
            ck_assert_uint_le(table.kept.load, 20 * MIB);
            if (live_table_is_crowded(&table))
                sweep();
        }
        ck_assert_double_eq(bytes_of(SMALL), (double)(EACH * INTERVAL));
        sum += bytes_of(HUMONGOUS);
        release();
        table.last_id = table.kept.least_rank = 0;
    }
    ck_assert_double_eq_tol(sum / (double)(2 * MIB * RUNS * EACH), 1, 0.04);
}

TEST(huge_garbage_that_we_keep_leaves_most_samples_of_a_leak_of_small_objects)
{
    enum { LEAK, GARBAGE, SAMPLES = 1000 };
    fake_collector.kept_from = 0;
    fake_collector.heap_max = 512 * MIB;
    open_table();
    for (int i = 0; i < SAMPLES; i++) {
        sample(1500, LEAK);
        if (i % 25 == 0)
            sample(1600 * KIB, GARBAGE);
        if (live_table_is_crowded(&table))
            sweep();
    }
    ck_assert_int_gt(fake_weak_references, SAMPLES / 8);
    ck_assert_double_eq_tol(bytes_of(LEAK) / (double)(SAMPLES * INTERVAL), 1, 0.15);
    release();
}

TEST(an_object_beyond_that_part_of_the_heap_gets_no_reference_and_crowds_out_no_other)
{
    struct live_object *taken = NULL;
    fake_collector.kept_from = MIB;
    fake_collector.heap_max = 16 * MIB * LIVE_KEPT_HEAP_DIVISOR;
    open_table();
    ck_assert_int_eq(
        live_table_take(&table, &(struct vm_allocation){ 0 }, 100 * MIB, INTERVAL, INTERVAL, &taken), -EFBIG);
    ck_assert(!taken && fake_weak_references == 0);
    ck_assert_double_eq(known[sample(16 * MIB, 0)].told.factor, 1);
    release();
}
