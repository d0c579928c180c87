#include "attach/store/wait_fields.h"

#include <string.h>
#include <sys/param.h>

#include "agent/shared/clock.h"

/* 73 years. With times below this, no sum of them overflows. */
#define TIME_MAX ((uint64_t)1 << 61)

static uint8_t *put_number(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

/* Small numbers compress best, so a start is stored as its distance from the sample's time. */
static uint8_t *put_span(uint8_t *out, uint64_t start, uint64_t length, uint64_t time)
{
    out = put_number(out, length);
    return length ? put_number(out, start <= time ? 2 * (time - start) : 2 * (start - time) - 1) : out;
}

uint64_t *wait_fields_write(const struct raw_sample *sample, uint64_t *out, const uint64_t *limit)
{
    const struct time_span span = sample->span, wait = sample->wait;
    const struct lock_holder *holder = &sample->holder;
    size_t chain_size = holder->id ? MIN(holder->chain_size, (size_t)(limit - out) - WAIT_FIELDS_WORDS) : 0;
    uint8_t *at = memset(out, 0, WAIT_FIELDS_WORDS * sizeof(*out));

    /* Both ends are rounded down, so that spans which met still do. */
    uint64_t first = span.start / MILLISECOND, last = (span.start + span.length) / MILLISECOND;
    at = put_span(at, first, span.length ? MAX(last - first, 1) : 0, sample->time / MILLISECOND);
    at = put_span(at, wait.start / MICROSECOND, wait.length ? MAX(wait.length / MICROSECOND, 1) : 0,
                  sample->time / MICROSECOND);
    if (holder->id)
        at = put_number(put_number(put_number(at, (uint32_t)holder->id), holder->state), chain_size);
    out += ((size_t)(at - (uint8_t *)out) + 7) / 8;
    return chain_size ? mempcpy(out, holder->chain, chain_size * sizeof(*out)) : out;
}

struct cursor {
    const uint8_t *at, *end;
    bool is_damaged;
};

/* Numbers past the end are zero. */
static uint64_t take_number(struct cursor *cursor, uint64_t most)
{
    uint64_t number = 0;
    for (unsigned shift = 0; cursor->at < cursor->end && shift < 64; shift += 7) {
        number |= (uint64_t)(*cursor->at & 0x7f) << shift;
        if (*cursor->at++ < 0x80)
            break;
    }
    cursor->is_damaged |= number > most;
    return number;
}

static struct time_span take_span(struct cursor *cursor, uint64_t time, uint64_t unit)
{
    uint64_t length = take_number(cursor, TIME_MAX / unit);
    if (!length)
        return (struct time_span){ 0 };
    uint64_t distance = take_number(cursor, TIME_MAX / unit),
             start = distance % 2 ? time / unit + distance / 2 + 1 : time / unit - distance / 2;
    cursor->is_damaged |= start > TIME_MAX / unit;
    return (struct time_span){ start * unit, length * unit };
}

struct wait_fields wait_fields_read(const struct perf_event_header *record, const struct perf_sample *sample)
{
    struct wait_fields fields = { 0 };
    if (!event_has_wait_fields(sample->attr))
        return fields;
    uint64_t *end = (uint64_t *)record + record->size / 8;
    struct cursor cursor = { (const uint8_t *)sample->user_part_end, (const uint8_t *)end };
    fields.span = take_span(&cursor, sample->time, MILLISECOND);
    fields.wait = take_span(&cursor, sample->time, MICROSECOND);
    fields.holder = (pid_t)take_number(&cursor, INT32_MAX);
    if (fields.holder) {
        uint64_t state = take_number(&cursor, UINT64_MAX);
        fields.holder_state = state < STATE_COUNT ? (enum sample_state)state : STATE_OTHER_WAIT;
        fields.holder_chain_size = take_number(&cursor, UINT16_MAX);
    }
    if (cursor.is_damaged || fields.holder_chain_size > (size_t)(cursor.end - cursor.at) / 8)
        return (struct wait_fields){ 0 };
    fields.holder_chain = end - fields.holder_chain_size;
    return fields;
}
