#include "attach/store/timeline_file.h"

#include <sys/param.h>

#include "attach/base/collections.h"

enum { RECORD_PAUSE = 16, RECORD_READING = 17 };
enum { PAUSE_IS_COARSE = 1 };

/* Later times are damage. Below this one, a reader's sums and differences cannot overflow. */
#define TIME_MAX ((uint64_t)1 << 62)

/* The record has the time at which it was asked for. The late thread's chain follows, and then the
 * operation, the cause and that thread's name, each with a NUL. */
struct pause_payload {
    int32_t pid;
    uint32_t flags;
    uint64_t reaching, length; /* both count from the record's time */
    uint32_t count;
    int32_t late_id;
    uint64_t late_time;
    uint64_t chain_size;
};
_Static_assert(sizeof(struct pause_payload) == 48, "stored in recordings");

/* A u64 follows for each gauge and each pool, and then each pool's name and its thread's, with NULs. */
struct reading_payload {
    int32_t pid;
    uint16_t gauge_count, pool_count;
    uint64_t interval;
};
_Static_assert(sizeof(struct reading_payload) == 16, "stored in recordings");

int timeline_create(struct history_writer *writer, int fd)
{
    history_writer_open(writer, fd, &(struct history_head){ TIMELINE_MAGIC, TIMELINE_VERSION }, UINT64_MAX);
    history_write_tick(writer, 0);
    return writer->error;
}

int timeline_finish(struct history_writer *writer)
{
    if (writer->file)
        history_write_end(writer, END_FINISHED, writer->last_time);
    return history_writer_close(writer);
}

static char *begin_record(uint32_t type, uint64_t time, const void *payload, size_t size)
{
    char *bytes = NULL;
    append_bytes(&bytes, &(struct wire_head){ .type = type, .time = time }, sizeof(struct wire_head));
    append_bytes(&bytes, payload, size);
    return bytes;
}

static void append_text(char **bytes, const char *text)
{
    append_bytes(bytes, text ? text : "", (text ? strlen(text) : 0) + 1);
}

/* Frees bytes. */
static void end_record(struct history_writer *writer, char *bytes)
{
    uint32_t size = (uint32_t)(arrlenu(bytes) - sizeof(struct wire_head));
    while (arrlenu(bytes) < wire_record_size(size))
        arrput(bytes, 0);
    struct wire_head *record = (struct wire_head *)bytes;
    record->size = size;
    if (writer->file)
        history_write(writer, record);
    arrfree(bytes);
}

void timeline_write_pause(struct history_writer *writer, const struct jvm_pause *pause)
{
    const struct late_thread *late = &pause->late;
    uint64_t reached = MAX(pause->reached, pause->asked);
    const struct pause_payload payload = { pause->pid,
                                           pause->is_coarse ? PAUSE_IS_COARSE : 0,
                                           reached - pause->asked,
                                           MAX(pause->ended, reached) - pause->asked,
                                           MAX(pause->count, 1),
                                           late->id,
                                           late->time,
                                           late->chain_size };
    char *bytes = begin_record(RECORD_PAUSE, pause->asked, &payload, sizeof(payload));
    if (late->chain_size)
        append_bytes(&bytes, late->chain, late->chain_size * sizeof(*late->chain));
    append_text(&bytes, pause->operation);
    append_text(&bytes, pause->cause);
    append_text(&bytes, late->name);
    end_record(writer, bytes);
}

void timeline_write_reading(struct history_writer *writer, const struct gauge_reading *reading)
{
    const struct reading_payload payload = { reading->pid, GAUGE_COUNT, (uint16_t)reading->pool_count,
                                             reading->time - MIN(reading->since, reading->time) };
    char *bytes = begin_record(RECORD_READING, reading->time, &payload, sizeof(payload));
    append_bytes(&bytes, reading->values, sizeof(reading->values));
    for (size_t i = 0; i < reading->pool_count; i++)
        append_bytes(&bytes, &reading->pools[i].bytes, sizeof(uint64_t));
    for (size_t i = 0; i < reading->pool_count; i++) {
        append_text(&bytes, reading->pools[i].pool);
        append_text(&bytes, reading->pools[i].thread);
    }
    end_record(writer, bytes);
}

/* What is left of a payload. */
struct cursor {
    const char *at, *end;
};

/* These two give NULL if the payload ends first. */
static const void *take_words(struct cursor *cursor, uint64_t count)
{
    const char *words = cursor->at;
    if (count > (size_t)(cursor->end - cursor->at) / sizeof(uint64_t))
        return NULL;
    cursor->at += count * sizeof(uint64_t);
    return words;
}

static const char *take_text(struct cursor *cursor)
{
    const char *text = cursor->at, *nul = memchr(text, '\0', (size_t)(cursor->end - text));
    if (!nul)
        return NULL;
    cursor->at = nul + 1;
    return text;
}

static bool take_pause(struct timeline *timeline, uint64_t time, struct cursor cursor)
{
    const struct pause_payload *payload = take_words(&cursor, sizeof(*payload) / sizeof(uint64_t));
    if (!payload || payload->length > TIME_MAX - time || payload->reaching > payload->length ||
        payload->count == 0)
        return false;
    struct jvm_pause pause = { payload->pid,
                               time,
                               time + payload->reaching,
                               time + payload->length,
                               .is_coarse = payload->flags & PAUSE_IS_COARSE,
                               .count = payload->count,
                               .late = { payload->late_id, NULL, payload->late_time,
                                         take_words(&cursor, payload->chain_size), payload->chain_size } };
    if (!pause.late.chain || !(pause.operation = take_text(&cursor)) || !(pause.cause = take_text(&cursor)) ||
        !(pause.late.name = take_text(&cursor)))
        return false;
    arrput(timeline->pauses, pause);
    return true;
}

/* A later release may store more gauges or pools. */
static bool take_reading(struct timeline *timeline, uint64_t time, struct cursor cursor)
{
    const struct reading_payload *payload = take_words(&cursor, sizeof(*payload) / sizeof(uint64_t));
    const uint64_t *words =
        payload ? take_words(&cursor, (uint64_t)payload->gauge_count + payload->pool_count) : NULL;
    if (!words || payload->interval > time)
        return false;
    struct gauge_reading reading = gauge_reading_unknown(payload->pid, time - payload->interval, time);
    memcpy(reading.values, words, MIN(payload->gauge_count, GAUGE_COUNT) * sizeof(*words));
    reading.pool_count = MIN(payload->pool_count, READING_POOLS_MAX);
    for (size_t i = 0; i < reading.pool_count; i++) {
        struct pool_allocation *pool = &reading.pools[i];
        pool->bytes = words[payload->gauge_count + i];
        if (!(pool->pool = take_text(&cursor)) || !(pool->thread = take_text(&cursor)))
            return false;
    }
    arrput(timeline->readings, reading);
    return true;
}

static bool take_record(struct timeline *timeline, const struct wire_head *record)
{
    struct cursor cursor = { (const char *)(record + 1), (const char *)(record + 1) + record->size };
    if (record->time > TIME_MAX)
        return false;
    if (record->type == RECORD_PAUSE)
        return take_pause(timeline, record->time, cursor);
    return record->type != RECORD_READING || take_reading(timeline, record->time, cursor);
}

static int compare_pauses(const void *a, const void *b)
{
    const struct jvm_pause *first = a, *second = b;
    return first->asked == second->asked ? COMPARE(first->pid, second->pid)
                                         : COMPARE(first->asked, second->asked);
}

static int compare_readings(const void *a, const void *b)
{
    const struct gauge_reading *first = a, *second = b;
    return first->time == second->time ? COMPARE(first->pid, second->pid)
                                       : COMPARE(first->time, second->time);
}

void timeline_parse(struct timeline *timeline, const char *bytes, size_t size)
{
    struct history_head head;
    struct error ignored; /* the samples are worth showing without this file */
    *timeline = (struct timeline){ .is_cut = true };
    if (history_read_head(&head, TIMELINE_MAGIC, TIMELINE_VERSION, TIMELINE_VERSION, bytes, size, "",
                          &ignored) < 0)
        return;
    size_t at = sizeof(head);
    for (const struct wire_head *record; timeline->is_cut &&
                                         (record = history_next_record(bytes, size, &at)) &&
                                         take_record(timeline, record);)
        timeline->is_cut = record->type != WIRE_END;
    arrsort(timeline->pauses, compare_pauses);
    arrsort(timeline->readings, compare_readings);
}

void timeline_free(struct timeline *timeline)
{
    arrfree(timeline->pauses);
    arrfree(timeline->readings);
}
