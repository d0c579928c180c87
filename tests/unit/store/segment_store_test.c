#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/store/segments/segment_store.h"
#include "tests/unit/support.h"

#define MINUTE (60 * SECOND)
#define SEGMENT_SIZE ((uint64_t)1 << 20)
#define NO_DEMAND ((struct segment_demand){ 0 })

static void make_segment(const char *path)
{
    static const char zeros[SEGMENT_SIZE];
    mkdir(TEXT("%s.java", path), 0700);
    write_file(path, zeros, sizeof(zeros));
    const char *about = TEXT("{\"start\": 1, \"end\": %llu}", (unsigned long long)MINUTE);
    write_file(TEXT("%s.java/" ABOUT_FILE, path), about, strlen(about));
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
    struct segment *segments = segment_list(AT_FDCWD, ".", "0123abcd");
    ck_assert_int_eq(arrlen(segments), 2);
    ck_assert_str_eq(segments[0].path + 2, names[1]);
    ck_assert_str_eq(segments[1].path + 2, names[0]);
    ck_assert_uint_eq(segments[1].position, 61 * SECOND);
    ck_assert_int_eq(segments[0].time_of_day, 1772366400250 * (int64_t)MILLISECOND);
    segment_list_free(segments);

    segments = segment_list(AT_FDCWD, ".", NULL);
    ck_assert_int_eq(arrlen(segments), 3);
    segment_list_free(segments);
}

/* A disk on which the other programs leave the store this much. */
static uint64_t room;
static const struct segment_store *store_on_disk;

static uint64_t fake_free_space(int directory)
{
    (void)directory;
    return room > store_on_disk->size ? room - store_on_disk->size : 0;
}

static void open_on_disk(struct segment_store *store, uint64_t time, uint64_t first_room)
{
    struct error err;
    store_on_disk = store;
    room = first_room;
    ck_assert_int_eq(segment_store_open(store, "kept", &(struct keeping){ time, MINUTE, UINT32_MAX },
                                        &(struct segment_ports){ &fake_clock, fake_free_space }, &err),
                     0);
}

static void add_last_minute(struct segment_store *store)
{
    struct store *files;
    ck_assert_int_eq(segment_store_create(store, fake_time - MINUTE, &files), 0);
    make_segment(files->path);
    segment_store_add(store, files->path, fake_time);
    store_close(files);
}

/* With one segment for each of the last five minutes. */
static void open_store(struct segment_store *store, struct keeping keeping)
{
    open_on_disk(store, keeping.time, UINT32_MAX);
    store->keeping = keeping;
    for (int i = 0; i < 5; i++) {
        fake_time += MINUTE;
        add_last_minute(store);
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
    ck_assert(!segment_store_trim(&store, NO_DEMAND));
    ck_assert_int_eq(segments_left(), 3);
    ck_assert_int_eq(access(youngest, F_OK), 0);
    free(youngest);
    segment_store_close(&store);
}

TEST(the_size_limit_counts_the_unfinished_segment_and_its_growth)
{
    struct segment_store store;
    open_store(&store, (struct keeping){ 60 * MINUTE, MINUTE, 5 * SEGMENT_SIZE + SEGMENT_SIZE / 2 });
    segment_store_trim(&store, NO_DEMAND);
    ck_assert_int_eq(segments_left(), 5);
    segment_store_trim(&store, (struct segment_demand){ SEGMENT_SIZE, SEGMENT_SIZE });
    ck_assert_int_eq(segments_left(), 3);
    segment_store_trim(&store, (struct segment_demand){ 9 * SEGMENT_SIZE });
    ck_assert_int_eq(segments_left(), 0);
    ck_assert_uint_eq(store.size, 0);
    segment_store_close(&store);
}

static void pass_time(struct segment_store *store, uint64_t time)
{
    fake_time += time;
    while (segment_store_trim(store, (struct segment_demand){ 0, SEGMENT_SIZE }))
        continue;
}

/* A segment is written each minute in which there is space for it. */
static void record_minutes(struct segment_store *store, int minutes)
{
    for (int i = 0; i < minutes; i++) {
        pass_time(store, MINUTE);
        if (fake_free_space(-1) > SEGMENT_SIZE)
            add_last_minute(store);
    }
}

static int kept_from_before(const struct segment_store *store, uint64_t position)
{
    int count = 0;
    for (size_t i = 0; i < arrlenu(store->finished); i++)
        count += store->finished[i].end <= position && access(store->finished[i].path, F_OK) == 0;
    return count;
}

TEST(a_disk_that_only_the_segments_fill_keeps_the_newest)
{
    struct segment_store store;
    open_on_disk(&store, 600 * MINUTE, 10 * SEGMENT_SIZE);
    record_minutes(&store, 12);
    uint64_t earlier = arrlast(store.finished).end;
    record_minutes(&store, 12);
    ck_assert_int_eq(kept_from_before(&store, earlier), 0);
    ck_assert_int_ge(arrlen(store.finished), 8);
    ck_assert(!segment_store_is_crowded_out(&store));
    segment_store_close(&store);
}

/* The other program takes all that is freed, or just what was free. */
TEST(the_newer_half_outlasts_another_program_that_fills_the_disk)
{
    for (int is_greedy = 0; is_greedy < 2; is_greedy++) {
        struct segment_store store;
        open_on_disk(&store, 12 * MINUTE, 1000 * SEGMENT_SIZE);
        record_minutes(&store, 12);
        uint64_t incident = arrlast(store.finished).end;
        room = is_greedy ? 0 : store.size;
        record_minutes(&store, 30);
        ck_assert_int_ge(kept_from_before(&store, incident), 8);
        ck_assert(is_greedy || arrlast(store.finished).end > incident + 28 * MINUTE);

        room = 1000 * SEGMENT_SIZE;
        record_minutes(&store, 11);
        ck_assert_int_ge(kept_from_before(&store, incident), 8);
        record_minutes(&store, 3);
        ck_assert_int_eq(kept_from_before(&store, incident), 0);
        pass_time(&store, 60 * MINUTE);
        segment_store_close(&store);
    }
}

TEST(a_disk_that_fills_again_and_again_costs_no_further_share)
{
    struct segment_store store;
    open_on_disk(&store, 12 * MINUTE, 1000 * SEGMENT_SIZE);
    record_minutes(&store, 12);
    uint64_t incident = arrlast(store.finished).end;
    for (int i = 0; i < 10; i++) {
        room = i % 2 ? 1000 * SEGMENT_SIZE : 0;
        record_minutes(&store, 2);
    }
    ck_assert_int_ge(kept_from_before(&store, incident), 8);
    segment_store_close(&store);
}

TEST(a_room_that_shrinks_slowly_is_noticed_too)
{
    struct segment_store store;
    open_on_disk(&store, 600 * MINUTE, 13 * SEGMENT_SIZE);
    record_minutes(&store, 12);
    int before = (int)arrlen(store.finished);
    for (; room > SEGMENT_SIZE; room -= SEGMENT_SIZE / 16)
        record_minutes(&store, 1);
    ck_assert_int_ge(2 * arrlen(store.finished), before);
    segment_store_close(&store);
}

TEST(a_quota_that_others_use_up_counts_as_a_full_disk)
{
    struct segment_store store;
    open_on_disk(&store, 600 * MINUTE, 1000 * SEGMENT_SIZE);
    record_minutes(&store, 12);
    for (int i = 0; i < 3; i++) {
        ck_assert(segment_store_make_room(&store, NO_DEMAND, -EDQUOT));
        record_minutes(&store, 1);
    }
    ck_assert(!segment_store_is_crowded_out(&store));
    while (segment_store_make_room(&store, NO_DEMAND, -EDQUOT))
        pass_time(&store, SECOND);
    ck_assert(segment_store_is_crowded_out(&store));
    ck_assert_int_ge(arrlen(store.finished), 6);
    segment_store_close(&store);
}
