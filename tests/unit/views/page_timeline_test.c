#include "attach/views/page_timeline.h"

#include "agent/shared/clock.h"
#include "tests/unit/support.h"

#define START (1000 * SECOND)

/* Frees timeline. The caller releases the result. */
static json_t *rows_of(struct page_timeline *timeline, const char *track)
{
    json_t *all = page_timeline_json(timeline, &(struct about){ START }),
           *rows = json_incref(json_object_get(json_array_get(json_object_get(all, "jvms"), 0), track));
    json_decref(all);
    page_timeline_free(timeline);
    return rows;
}

static json_int_t number_at(const json_t *rows, size_t row, size_t column)
{
    return json_integer_value(json_array_get(json_array_get(rows, row), column));
}

static void add_reading(struct page_timeline *timeline, uint64_t from, uint64_t to, enum gauge gauge,
                        uint64_t value)
{
    struct gauge_reading reading = gauge_reading_unknown(7, START + from * SECOND, START + to * SECOND);
    reading.values[gauge] = value;
    page_timeline_sink(timeline).take_reading(timeline, &reading);
}

TEST(merged_pauses_keep_their_sums_and_the_longest_stay_single)
{
    enum { COUNT = 3 * PAGE_PAUSE_ROWS, LONG_EVERY = 13, COLUMN_COUNT = 2, COLUMN_STOPPED = 3 };
    struct page_timeline timeline = { 0 };
    json_int_t count = 0, stopped = 0, single_long_ones = 0, long_ones = (COUNT - 1) / LONG_EVERY + 1;
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t asked = START + i * SECOND, length = i % LONG_EVERY ? MILLISECOND : 90 * MILLISECOND;
        page_timeline_sink(&timeline).take_pause(
            &timeline, &(struct selected_pause){ { 7, asked, asked, asked + length } });
    }
    json_t *rows = rows_of(&timeline, "pauses");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        count += number_at(rows, i, COLUMN_COUNT);
        stopped += number_at(rows, i, COLUMN_STOPPED);
        single_long_ones +=
            number_at(rows, i, COLUMN_COUNT) == 1 && number_at(rows, i, COLUMN_STOPPED) == 90000;
    }
    ck_assert_uint_le(json_array_size(rows), PAGE_PAUSE_ROWS);
    ck_assert_int_eq(count, COUNT);
    ck_assert_int_eq(stopped, 1000 * (COUNT + 89 * long_ones));
    ck_assert_int_eq(single_long_ones, long_ones);
    json_decref(rows);
}

TEST(a_level_that_was_read_late_leaves_a_gap)
{
    struct page_timeline timeline = { 0 };
    add_reading(&timeline, 0, 1, GAUGE_RSS, 1024);
    add_reading(&timeline, 1, 2, GAUGE_RSS, 2048);
    add_reading(&timeline, 2, 60, GAUGE_RSS, 3072);
    json_t *rows = rows_of(&timeline, "rss");
    char *text = json_dumps(rows, JSON_COMPACT);
    ck_assert_str_eq(text, "[[0,1000,1],[1000,1000,2],[56000,3000,3]]");
    free(text);
    json_decref(rows);
}

TEST(a_jvm_without_a_quota_has_no_track_for_throttling)
{
    for (uint64_t throttled = 0; throttled < 2; throttled++) {
        struct page_timeline timeline = { 0 };
        add_reading(&timeline, 0, 1, GAUGE_THROTTLED_TIME, throttled * MILLISECOND);
        json_t *rows = rows_of(&timeline, "throttled");
        ck_assert_uint_eq(json_array_size(rows), throttled);
        json_decref(rows);
    }
}
