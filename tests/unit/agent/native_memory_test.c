/* The table of sampled blocks, and the pace of sampling. tests/native_memory has the hooks themselves. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/native_memory/mappings.h"
#include "agent/native_memory/pace.h"
#include "agent/native_memory/readable.h"
#include "agent/native_memory/sampled_blocks.h"
#include "agent/shared/clock.h"
#include "tests/unit/support.h"

#define INTERVAL ((uint64_t)1000)
#define ROUND (20 * MILLISECOND)

static char heard[32768];

static int describe(void *unused, enum wire_type type, uint64_t time, const void *payload, size_t size)
{
    (void)unused;
    (void)time;
    const struct wire_native_sample *sample = payload;
    const struct wire_native_lost *lost = payload;
    const struct wire_native_free *frees = payload;
    if (type == WIRE_NATIVE_SAMPLE)
        sprintf(strchr(heard, '\0'), "+%d:%s ", (int)sample->id, (const char *)(sample + 1));
    if (type == WIRE_NATIVE_LOST)
        sprintf(strchr(heard, '\0'), "lost %d of %d ", (int)lost->samples, (int)lost->bytes);
    for (size_t i = 0; type == WIRE_NATIVE_FREES && i < size / sizeof(*frees); i++)
        sprintf(strchr(heard, '\0'), "-%d ", (int)frees[i].id);
    return 0;
}

static const char *report(void)
{
    *heard = '\0';
    ck_assert_int_eq(blocks_report(describe, NULL), 0);
    return heard;
}

static void add(uintptr_t address, const char *stack)
{
    struct wire_native_sample sample = { .size = 8, .interval = INTERVAL, .stack_size = strlen(stack) + 1 };
    blocks_add(address, 1, &sample, stack);
}

static uintptr_t next_in_bucket(uintptr_t address)
{
    uintptr_t next = address + 16;
    while (bucket_of(next) != bucket_of(address))
        next += 16;
    return next;
}

TEST(a_block_that_is_freed_within_a_round_is_never_sent)
{
    ck_assert_int_eq(blocks_open(), 0);
    for (int i = 0; i < 2 * STACK_BUFFER_COUNT; i++) {
        add(0x1000, "brief");
        blocks_remove(0x1000);
    }
    add(0x1000, "kept");
    ck_assert_str_eq(report(), "+1:kept ");
}

/* With this distance, a hash of one multiplication had room for only a sixth of them. */
TEST(blocks_at_equal_distances_all_find_room)
{
    enum { COUNT = 4096, DISTANCE = 1037152 };
    ck_assert_int_eq(blocks_open(), 0);
    for (uintptr_t i = 0; i < COUNT; i++) {
        add(0x7f1234560010 + i * DISTANCE, "");
        report();
    }
    ck_assert_uint_eq(blocks_live_count(), COUNT);
}

TEST(a_reused_address_gets_another_id)
{
    ck_assert_int_eq(blocks_open(), 0);
    add(0x1000, "first");
    ck_assert_str_eq(report(), "+1:first ");
    blocks_remove(0x1000);
    add(0x1000, "second");
    blocks_remove(next_in_bucket(0x1000));
    ck_assert_str_eq(report(), "+2:second -1 ");
    blocks_remove(0x1000);
    blocks_remove(0x1000);
    ck_assert_str_eq(report(), "-2 ");
    ck_assert(!blocks_may_hold(0x1000) && blocks_live_count() == 0);
}

TEST(a_block_keeps_its_sample_if_realloc_fails)
{
    ck_assert_int_eq(blocks_open(), 0);
    add(0x1000, "old");
    int entry = blocks_detach(0x1000);
    ck_assert_str_eq(report(), "+1:old ");
    blocks_settle(entry, 0x1000, false);
    ck_assert_str_eq(report(), "");

    /* Another thread gets the address before realloc has returned. */
    entry = blocks_detach(0x1000);
    add(0x1000, "new");
    blocks_settle(entry, 0x1000, true);
    ck_assert_str_eq(report(), "+2:new -1 ");
}

TEST(a_full_bucket_loses_samples_and_counts_them)
{
    ck_assert_int_eq(blocks_open(), 0);
    uintptr_t address = 0x1000;
    for (int i = 0; i < BUCKET_SIZE + 2; i++, address = next_in_bucket(address))
        add(address, "");
    ck_assert_str_eq(report(), "+1: +2: +3: +4: +5: +6: +7: +8: lost 2 of 2000 ");
    ck_assert_int_eq(blocks_unsent_count(), 0);
}

TEST(frees_get_through_when_all_buffers_are_full)
{
    enum { SENT_COUNT = 4 * STACK_BUFFER_COUNT };
    ck_assert_int_eq(blocks_open(), 0);
    for (uintptr_t i = 1; i <= SENT_COUNT; i++) {
        add(i * 16, "");
        report();
    }
    for (uintptr_t i = 0; i <= STACK_BUFFER_COUNT; i++)
        add(0x100000 + i * 16, "");
    for (uintptr_t i = 1; i <= SENT_COUNT; i++)
        blocks_remove(i * 16);
    ck_assert_ptr_nonnull(strstr(report(), "lost 1 of 1000"));
    int frees = 0;
    for (const char *at = heard; *at; at++)
        frees += *at == '-';
    ck_assert_int_eq(frees, SENT_COUNT);
    ck_assert_int_eq(blocks_live_count(), STACK_BUFFER_COUNT);
}

TEST(a_table_outlasts_the_threads_that_are_still_in_it)
{
    ck_assert_int_eq(blocks_open(), 0);
    add(0x1000, "resized");
    add(0x2000, "left");
    int entry = blocks_detach(0x1000);
    blocks_freeze();
    blocks_close();
    ck_assert_int_eq(blocks_open(), -EAGAIN);
    blocks_settle(entry, 0x1000, true);
    add(0x3000, "too late");

    ck_assert_int_eq(blocks_open(), 0);
    ck_assert(!blocks_may_hold(0x2000));
    ck_assert_str_eq(report(), "");
}

TEST(the_interval_grows_with_the_work_and_comes_back)
{
    struct pace pace = { INTERVAL };
    ck_assert_uint_eq(pace_next_interval(&pace, 100 * WORK_OF_SAMPLE, ROUND, 0), INTERVAL);
    ck_assert_uint_eq(pace_next_interval(&pace, 1500 * WORK_OF_SAMPLE, ROUND, 0), 8 * INTERVAL);
    ck_assert_uint_eq(pace_next_interval(&pace, 190 * WORK_OF_SAMPLE, ROUND, 0), 8 * INTERVAL);
    for (uint64_t factor = 4; factor > 0; factor /= 2)
        ck_assert_uint_eq(pace_next_interval(&pace, 0, ROUND, 0), factor * INTERVAL);
    uint64_t longest = pace_next_interval(&pace, UINT64_MAX, 0, SIZE_MAX / 2);
    ck_assert_uint_gt(pace_in_burst(longest, STACK_BUFFER_COUNT), longest);
}

TEST(the_interval_grows_before_the_room_runs_out)
{
    struct pace pace = { INTERVAL };
    ck_assert_uint_eq(pace_next_interval(&pace, 0, ROUND, BUCKET_COUNT - 1), INTERVAL);
    ck_assert_uint_ge(pace_next_interval(&pace, 0, ROUND, (size_t)BUCKET_COUNT * BUCKET_SIZE / 2),
                      1000 * INTERVAL);
    ck_assert_uint_eq(pace_in_burst(INTERVAL, STACK_BUFFER_COUNT / 2 - 1), INTERVAL);
    ck_assert_uint_ge(pace_in_burst(INTERVAL, STACK_BUFFER_COUNT - 1), 1000 * INTERVAL);
}

/* The kernel reports EFAULT where a write of ours would fault. */
static bool is_writable(void *address)
{
    int ends[2];
    ck_assert(pipe(ends) == 0 && write(ends[1], address, 1) == 1);
    bool was_written = read(ends[0], address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return was_written;
}

TEST(a_patched_page_keeps_its_protection)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uintptr_t *open = (uintptr_t *)pages, *locked = (uintptr_t *)(pages + page);
    ck_assert(mprotect(locked, page, PROT_READ) == 0 && mprotect(pages + 2 * page, page, PROT_NONE) == 0);
    struct mappings mappings;
    ck_assert_int_eq(mappings_read(&mappings), 0);
    ck_assert_int_eq(mappings_replace_word(&mappings, (uintptr_t)open, 0, 1), 0);
    ck_assert_int_eq(mappings_replace_word(&mappings, (uintptr_t)locked, 0, 2), 0);
    ck_assert_int_eq(mappings_replace_word(&mappings, (uintptr_t)locked, 0, 3), 0);
    ck_assert_int_eq(mappings_replace_word(&mappings, 8, 0, 3), -EFAULT);
    mappings_free(&mappings);
    ck_assert(*open == 1 && *locked == 2 && is_writable(open) && !is_writable(locked));
    ck_assert(is_readable((uintptr_t)pages, 2 * page) && !is_readable((uintptr_t)pages + 1, 2 * page));
}
