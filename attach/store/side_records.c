#include "attach/store/side_records.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/store/wait_fields.h"

static int compare_times(const void *a, const void *b)
{
    const struct side_record *first = a, *second = b;
    return first->time == second->time ? COMPARE(first->offset, second->offset)
                                       : COMPARE(first->time, second->time);
}

static bool describes_processes(const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
    return record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
           record->type == PERF_RECORD_KSYMBOL || record->type == PERF_RECORD_BUILD_ID;
}

bool side_records_holds_java(const struct perf_mapping *mapping)
{
    return mapping->generated || strstr(mapping->path, "/jitted-");
}

/* The room that a code cache may grow into is counted with it, and that can include its neighbour's. */
static void note_mapping(struct side_records *side, const struct perf_mapping *mapping)
{
    uint64_t size = mapping->end - mapping->start;
    bool holds_java = side_records_holds_java(mapping);
    if (holds_java && hmgeti(side->generated, mapping->pid) < 0)
        hmput(side->generated, mapping->pid, (struct spans){ 0 });
    ptrdiff_t found = hmgeti(side->generated, mapping->pid);
    if (holds_java)
        spans_cover(&side->generated[found].value, mapping->start, size, NULL, false);
    else if (found >= 0)
        spans_erase(&side->generated[found].value, mapping->start, size);
}

static void note_time(struct side_records *side, uint64_t time)
{
    if (time && (!side->first_time || time < side->first_time))
        side->first_time = time;
    if (time > side->last_time)
        side->last_time = time;
}

/* A stored span is rounded outwards by up to a millisecond, which must not make the recording longer. */
static void note_extent(struct side_records *side, uint64_t time, struct time_span span)
{
    uint64_t first = span.length ? MIN(time, span.start + MILLISECOND) : time,
             last = span.length ? MAX(time, span.start + span.length - MILLISECOND) : time;
    if (!side->first_sample || first < side->first_sample)
        side->first_sample = first;
    side->last_sample = MAX(side->last_sample, last);
}

/* A stream tells of its events only as it is read. */
static void count_new_events(struct side_records *side, const struct perf_header *header)
{
    while (arrlen(side->samples_by_event) < arrlen(header->events))
        arrput(side->samples_by_event, 0);
}

void side_records_read(struct side_records *side, struct perf_reader *reader)
{
    *side = (struct side_records){ 0 };
    for (const struct perf_event_header *record; (record = perf_reader_next(reader));) {
        struct perf_mapping mapping;
        struct perf_sample sample;
        if (perf_parse_sample(&reader->header, record, &sample)) {
            size_t event = (size_t)((const struct perf_event *)sample.attr - reader->header.events);
            if (side->samples++ == 0 || event < side->main_event)
                side->main_event = event;
            count_new_events(side, &reader->header);
            side->samples_by_event[event]++;
            side->may_have_lock_waits |=
                event_type_of(sample.attr) == EVENT_WALL &&
                (sample.address == STATE_LOCK || !(sample.attr->sample_type & PERF_SAMPLE_ADDR));
            note_time(side, sample.time);
            note_extent(side, sample.time, wait_fields_read(record, &sample).span);
            continue;
        }
        side->lost += perf_parse_lost(record);
        if (!describes_processes(record))
            continue;
        if (perf_parse_mapping(record, &mapping))
            note_mapping(side, &mapping);
        struct side_record place = { perf_record_time(&reader->header, record), arrlenu(side->bytes) };
        note_time(side, place.time);
        arrput(side->records, place);
        append_bytes(&side->bytes, record, record->size);
        append_bytes(&side->bytes, "\0\0\0\0\0\0\0", -record->size & 7);
    }
    arrsort(side->records, compare_times);
}

bool side_records_is_generated(struct side_records *side, pid_t pid, uint64_t address)
{
    ptrdiff_t found = hmgeti(side->generated, pid);
    return found >= 0 && spans_at(&side->generated[found].value, address);
}

void side_records_free(struct side_records *side)
{
    for (ptrdiff_t i = 0; i < hmlen(side->generated); i++)
        spans_clear(&side->generated[i].value);
    hmfree(side->generated);
    arrfree(side->bytes);
    arrfree(side->records);
    arrfree(side->samples_by_event);
}
