/* Puts the records of `perf record` in order of time. perf writes one CPU's after another's, and marks each
 * round through them all. Nothing that follows a round is older than the round before it. */
#pragma once

#include "attach/events/kernel/source.h"

struct queued_record {
    uint64_t time, number;
    struct perf_event_header *record;
};

/* Set the first three members, and leave the rest zero. */
struct record_queue {
    struct perf_header *header;
    source_record_handler *take;
    void *context;

    struct queued_record *records; /* an stb array */
    uint64_t count;
    uint64_t latest, latest_before_round;
};

/* Copies record, unless it has no time: that is passed on at once. */
void record_queue_add(struct record_queue *queue, const struct perf_event_header *record, size_t size);

void record_queue_pass_until(struct record_queue *queue, uint64_t time);
void record_queue_free(struct record_queue *queue);
