#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/process/process.h"
#include "attach/segments/segment_store.h"
#include "tests/unit/support.h"

#define MINUTE (60 * SECOND)
#define SEGMENT_SIZE ((uint64_t)1 << 20)

static void make_segment(const char *path)
{
    static const char zeros[SEGMENT_SIZE];
    ck_assert_int_eq(mkdir(TEXT("%s.java", path), 0700), 0);
    write_file(path, zeros, sizeof(zeros));
}

TEST(only_names_that_a_recorder_would_spell_are_segments_and_they_sort_by_position)
{
    static const char *const names[] = { "000000061000-20260301T100000.000Z-0123abcd.data",
                                         "000000001000-20260301T120000.250Z-0123abcd.data",
                                         "000000002000-20260301T120000.000Z-ffffffff.data",
                                         "3000-20260301T120000.000Z-0123abcd.data",
                                         "000000004000-20260231T120000.000Z-0123abcd.data",
                                         "000000005000-20260301T120000.000Z-0123abcd.data.old",
                                         "000000006000-20260301T120000.000Z-0123abcd0.data",
                                         "99999999999999999999-20260301T120000.000Z-0123abcd.data",
                                         "perf.data" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        make_segment(names[i]);
    struct segment *segments;
    struct error err;
    ck_assert_int_eq(segment_list(&segments, ".", "0123abcd", &err), 0);
    ck_assert_int_eq(arrlen(segments), 2);
    ck_assert_str_eq(segments[0].path + 2, names[1]);
    ck_assert_str_eq(segments[1].path + 2, names[0]);
    ck_assert_uint_eq(segments[1].position, 61 * SECOND);
    ck_assert_int_eq(segments[0].time_of_day, 1772366400250 * (int64_t)MILLISECOND);
    segment_list_free(segments);

    ck_assert_int_eq(segment_list(&segments, ".", NULL, &err), 0);
    ck_assert_int_eq(arrlen(segments), 3);
    segment_list_free(segments);
}

/* With one segment for each of the last five minutes. */
static void open_store(struct segment_store *store, struct keeping keeping)
{
    struct error err;
    ck_assert_int_eq(segment_store_open(store, "kept", &keeping, &err), 0);
    store->marker.origin -= (int64_t)(10 * MINUTE);
    for (uint64_t now = sample_clock_now(), age = 5; age > 0; age--) {
        char *path = segment_store_name(store, now - age * MINUTE);
        make_segment(path);
        segment_store_add(store, path, now - (age - 1) * MINUTE);
        free(path);
    }
}

static int segments_left(void)
{
    return (count_entries("kept") - 1) / 2;
}

TEST(a_segment_stays_while_any_of_it_is_young_enough)
{
    struct segment_store store;
    open_store(&store, (struct keeping){ 2 * MINUTE + 30 * SECOND, MINUTE, UINT32_MAX });
    char *youngest = must_format("%s", arrlast(store.finished).path);
    ck_assert(!segment_store_trim(&store, 0, 0));
    ck_assert_int_eq(segments_left(), 3);
    ck_assert_int_eq(access(youngest, F_OK), 0);
    free(youngest);
    segment_store_close(&store);
}

TEST(the_size_limit_counts_the_unfinished_segment_and_its_growth)
{
    struct segment_store store;
    open_store(&store, (struct keeping){ 60 * MINUTE, MINUTE, 5 * SEGMENT_SIZE + SEGMENT_SIZE / 2 });
    segment_store_trim(&store, 0, 0);
    ck_assert_int_eq(segments_left(), 5);
    segment_store_trim(&store, SEGMENT_SIZE, SEGMENT_SIZE);
    ck_assert_int_eq(segments_left(), 3);
    segment_store_trim(&store, 9 * SEGMENT_SIZE, 0);
    ck_assert_int_eq(segments_left(), 0);
    ck_assert_uint_eq(store.size, 0);
    segment_store_close(&store);
}

TEST(removing_a_segment_follows_no_link)
{
    ck_assert_int_eq(mkdir("elsewhere", 0700), 0);
    write_file("elsewhere/about.json", "mine", 4);
    ck_assert_int_eq(symlink("elsewhere", "segment.data.java"), 0);
    segment_remove("segment.data");
    ck_assert_str_eq(file_text("elsewhere/about.json"), "mine");
}
