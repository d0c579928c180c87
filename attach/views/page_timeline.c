#include "attach/views/page_timeline.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/json_text.h"
#include "attach/views/short_stack.h"

/* A level that was read after this many usual intervals says nothing of the time before them. */
#define INTERVALS_TO_GAP 3

enum track { TRACK_HEAP, TRACK_RSS, TRACK_THROTTLED, TRACK_COUNT };
static const char *const track_names[TRACK_COUNT] = { "heap", "rss", "throttled" };

/* One pause, or several that are merged. */
struct pause_row {
    uint64_t from, to, stopped, reach;
    uint64_t longest;                   /* of one pause or coarse sum; the words are its */
    uint32_t operation, cause, culprit; /* indices of words */
    uint64_t count;
    bool is_coarse;
};

struct gauge_row {
    uint64_t from, to, value; /* in KiB, or in thousandths of the time */
};

/* The pointers are stb arrays, in order of time. */
struct jvm_timeline {
    struct pause_row *pauses;
    struct gauge_row *tracks[TRACK_COUNT];
    bool has_quota;
};

static struct jvm_timeline *jvm_of(struct page_timeline *timeline, pid_t pid)
{
    if (hmgeti(timeline->jvms, pid) < 0)
        hmput(timeline->jvms, pid, must_calloc(1, sizeof(struct jvm_timeline)));
    return hmget(timeline->jvms, pid);
}

static uint32_t word_of(struct page_timeline *timeline, const char *text)
{
    if (!timeline->words)
        sh_new_strdup(timeline->words);
    text = text ? text : "";
    if (shgeti(timeline->words, text) < 0)
        shput(timeline->words, text, true);
    return (uint32_t)shgeti(timeline->words, text);
}

static uint32_t culprit_of(struct page_timeline *timeline, const struct holder *late)
{
    if (!late)
        return word_of(timeline, "");
    const struct frame *frame = short_stack_own_frame(late->frames);
    return word_of(timeline, TEXT("\"%s\"%s%s", late->thread, frame ? " in " : "", frame ? frame->name : ""));
}

static void take_pause(void *timeline, const struct selected_pause *selected)
{
    const struct jvm_pause *pause = &selected->pause;
    uint64_t length = pause->ended - pause->asked;
    struct pause_row row = { pause->asked,
                             pause->ended,
                             length,
                             pause->reached - pause->asked,
                             length,
                             .count = pause->count ? pause->count : 1,
                             .is_coarse = pause->is_coarse };
    row.operation = word_of(timeline, pause->operation);
    row.cause = word_of(timeline, pause->cause);
    row.culprit = culprit_of(timeline, selected->late);
    struct jvm_timeline *jvm = jvm_of(timeline, pause->pid);
    arrput(jvm->pauses, row);
}

static void take_reading(void *timeline, const struct gauge_reading *reading)
{
    struct jvm_timeline *jvm = jvm_of(timeline, reading->pid);
    uint64_t from = reading->since, to = reading->time, heap = reading->values[GAUGE_HEAP_USED],
             rss = reading->values[GAUGE_RSS], throttled = reading->values[GAUGE_THROTTLED_TIME];
    if (heap != GAUGE_UNKNOWN)
        arrput(jvm->tracks[TRACK_HEAP], ((struct gauge_row){ from, to, heap / 1024 }));
    if (rss != GAUGE_UNKNOWN)
        arrput(jvm->tracks[TRACK_RSS], ((struct gauge_row){ from, to, rss / 1024 }));
    if (throttled == GAUGE_UNKNOWN || to <= from)
        return;
    double share = throttled < to - from ? (double)throttled / (double)(to - from) : 1;
    arrput(jvm->tracks[TRACK_THROTTLED], ((struct gauge_row){ from, to, (uint64_t)(1000 * share) }));
    jvm->has_quota |= throttled > 0 || reading->values[GAUGE_QUOTA] != GAUGE_UNKNOWN;
}

struct sample_sink page_timeline_sink(struct page_timeline *timeline)
{
    return (
        struct sample_sink){ .context = timeline, .take_pause = take_pause, .take_reading = take_reading };
}

static int compare_falling(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

/* The number that has rank others before it, in falling order. Frees numbers, an stb array. */
static uint64_t number_at_rank(uint64_t *numbers, size_t rank)
{
    arrsort(numbers, compare_falling);
    uint64_t number = rank < arrlenu(numbers) ? numbers[rank] : 0;
    arrfree(numbers);
    return number;
}

/* Which of count equal parts of the time from first to last has this time. */
static uint64_t part_of(uint64_t time, uint64_t first, uint64_t last, size_t count)
{
    return time > first && last > first ? (time - first) / ((last - first) / count + 1) : 0;
}

static void merge_pause(struct pause_row *row, const struct pause_row *next)
{
    struct pause_row sum = next->longest > row->longest ? *next : *row;
    sum.from = row->from;
    sum.to = next->to > row->to ? next->to : row->to;
    sum.stopped = row->stopped + next->stopped;
    sum.reach = row->reach + next->reach;
    sum.count = row->count + next->count;
    sum.is_coarse = row->is_coarse || next->is_coarse;
    *row = sum;
}

/* At most that many rows, in a new stb array. A quarter of them are the longest pauses. Each of those can
 * split a row of the others in two, so the others have half as many parts of the time as there are rows. */
static struct pause_row *bound_pauses(const struct pause_row *pauses, size_t most)
{
    size_t count = arrlenu(pauses);
    uint64_t *lengths = NULL;
    for (size_t i = 0; i < count; i++)
        arrput(lengths, pauses[i].stopped);
    uint64_t longest_merged = number_at_rank(lengths, most / 4), open_part = UINT64_MAX;
    struct pause_row *rows = NULL;
    for (size_t i = 0; i < count; i++) {
        bool is_kept = count <= most || pauses[i].stopped > longest_merged;
        uint64_t part = part_of(pauses[i].from, pauses->from, pauses[count - 1].from, most / 2);
        if (rows && !is_kept && part == open_part)
            merge_pause(&arrlast(rows), &pauses[i]);
        else
            arrput(rows, pauses[i]);
        open_part = is_kept ? UINT64_MAX : part;
    }
    return rows;
}

/* Likewise. A merged row has the highest of its values. */
static struct gauge_row *bound_readings(const struct gauge_row *readings, bool is_level, size_t most)
{
    size_t count = arrlenu(readings);
    uint64_t *intervals = NULL;
    for (size_t i = 0; i < count; i++)
        arrput(intervals, readings[i].to - readings[i].from);
    uint64_t longest = INTERVALS_TO_GAP * number_at_rank(intervals, count ? (count - 1) / 2 : 0),
             open_part = 0;
    struct gauge_row *rows = NULL;
    for (size_t i = 0; i < count; i++) {
        struct gauge_row row = readings[i];
        if (is_level && row.to - row.from > longest)
            row.from = row.to - longest;
        uint64_t part = part_of(row.to, readings->to, readings[count - 1].to, most);
        if (rows && count > most && part == open_part) {
            struct gauge_row open = arrpop(rows);
            row.from = open.from;
            row.value = open.value > row.value ? open.value : row.value;
        }
        arrput(rows, row);
        open_part = part;
    }
    return rows;
}

/* A row can begin before the start. */
static json_int_t since(uint64_t start, uint64_t time, uint64_t unit)
{
    return (int64_t)(time - start) / (int64_t)unit;
}

static json_t *json_pauses(const struct pause_row *pauses, size_t most, uint64_t start)
{
    struct pause_row *rows = bound_pauses(pauses, most);
    json_t *list = json_array();
    json_int_t before = 0;
    for (size_t i = 0; i < arrlenu(rows); i++) {
        const struct pause_row *row = &rows[i];
        json_int_t from = since(start, row->from, MICROSECOND);
        json_array_append_new(
            list, json_pack("[IIIIIIiiii]", from - before, since(row->from, row->to, MICROSECOND),
                            (json_int_t)row->count, (json_int_t)(row->stopped / MICROSECOND),
                            (json_int_t)(row->reach / MICROSECOND), (json_int_t)(row->longest / MICROSECOND),
                            (int)row->is_coarse, (int)row->operation, (int)row->cause, (int)row->culprit));
        before = from;
    }
    arrfree(rows);
    return list;
}

static json_t *json_track(const struct jvm_timeline *jvm, enum track track, size_t most, uint64_t start)
{
    json_t *list = json_array();
    if (track == TRACK_THROTTLED && !jvm->has_quota)
        return list;
    struct gauge_row *rows = bound_readings(jvm->tracks[track], track != TRACK_THROTTLED, most);
    json_int_t before = 0;
    for (size_t i = 0; i < arrlenu(rows); i++) {
        json_int_t from = since(start, rows[i].from, MILLISECOND), to = since(start, rows[i].to, MILLISECOND);
        json_array_append_new(list, json_pack("[III]", from - before, to - from, (json_int_t)rows[i].value));
        before = from;
    }
    arrfree(rows);
    return list;
}

static json_t *json_label(const struct about *about, pid_t pid)
{
    const char *main = "JVM";
    for (size_t i = 0; i < arrlenu(about->jvms); i++)
        if (about->jvms[i].pid == pid && *about->jvms[i].main)
            main = about->jvms[i].main;
    return json_text(arrlen(about->jvms) > 1 ? TEXT("%s (%d)", main, pid) : "");
}

static size_t share_of(size_t rows, size_t jvms)
{
    return rows / jvms > PAGE_LEAST_ROWS ? rows / jvms : PAGE_LEAST_ROWS;
}

json_t *page_timeline_json(const struct page_timeline *timeline, const struct about *about)
{
    json_t *words = json_array(), *jvms = json_array();
    for (size_t i = 0; i < shlenu(timeline->words); i++)
        json_array_append_new(words, json_text(timeline->words[i].key));
    size_t count = hmlenu(timeline->jvms);
    for (size_t i = 0; i < count; i++) {
        const struct jvm_timeline *jvm = timeline->jvms[i].value;
        pid_t pid = timeline->jvms[i].key;
        json_t *object = json_pack("{si so so}", "pid", pid, "label", json_label(about, pid), "pauses",
                                   json_pauses(jvm->pauses, share_of(PAGE_PAUSE_ROWS, count), about->start));
        for (enum track track = 0; track < TRACK_COUNT; track++)
            json_object_set_new(object, track_names[track],
                                json_track(jvm, track, share_of(PAGE_GAUGE_ROWS, count), about->start));
        json_array_append_new(jvms, object);
    }
    return json_pack("{so so}", "words", words, "jvms", jvms);
}

void page_timeline_free(struct page_timeline *timeline)
{
    for (size_t i = 0; i < hmlenu(timeline->jvms); i++) {
        struct jvm_timeline *jvm = timeline->jvms[i].value;
        arrfree(jvm->pauses);
        for (enum track track = 0; track < TRACK_COUNT; track++)
            arrfree(jvm->tracks[track]);
        free(jvm);
    }
    hmfree(timeline->jvms);
    shfree(timeline->words);
}
