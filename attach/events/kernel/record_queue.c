#include "attach/events/kernel/record_queue.h"

#include "attach/base/collections.h"
#include "attach/perf/record_parser.h"

void record_queue_add(struct record_queue *queue, const struct perf_event_header *record, size_t size)
{
    if (record->type == PERF_RECORD_FINISHED_ROUND) {
        record_queue_pass_until(queue, queue->latest_before_round);
        queue->latest_before_round = queue->latest;
        return;
    }
    struct perf_sample sample;
    bool is_sample = perf_parse_sample(queue->header, record, &sample);
    uint64_t time = is_sample ? sample.time : perf_record_time(queue->header, record);
    if (time == 0) {
        queue->take(queue->context, record, size);
        return;
    }
    struct queued_record queued = { time, queue->count++,
                                    is_sample
                                        ? perf_copy_sample(record, &sample)
                                        : memcpy(must_realloc(NULL, record->size), record, record->size) };
    arrput(queue->records, queued);
    queue->latest = time > queue->latest ? time : queue->latest;
}

static int compare_times(const void *a, const void *b)
{
    const struct queued_record *first = a, *second = b;
    return first->time == second->time ? COMPARE(first->number, second->number)
                                       : COMPARE(first->time, second->time);
}

void record_queue_pass_until(struct record_queue *queue, uint64_t time)
{
    size_t passed = 0;
    arrsort(queue->records, compare_times);
    for (; passed < arrlenu(queue->records) && queue->records[passed].time <= time; passed++) {
        struct perf_event_header *record = queue->records[passed].record;
        queue->take(queue->context, record, record->size);
        free(record);
    }
    if (passed > 0)
        arrdeln(queue->records, 0, passed);
}

void record_queue_free(struct record_queue *queue)
{
    for (size_t i = 0; i < arrlenu(queue->records); i++)
        free(queue->records[i].record);
    arrfree(queue->records);
}
