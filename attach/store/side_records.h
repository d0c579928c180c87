/* What a perf.data tells between its samples: of threads, mappings and losses; and what it spans. */
#pragma once

#include "agent/shared/spans.h"
#include "attach/perf/reader.h"
#include "attach/perf/record_parser.h"

struct side_record {
    uint64_t time;
    size_t offset;
};

struct side_records {
    char *bytes;                 /* the records that describe processes */
    struct side_record *records; /* an stb array, in order of time */
    struct {
        pid_t key;
        struct spans value;
    } * generated;
    uint64_t samples, lost;
    uint64_t first_time, last_time;     /* of the records that have one; 0 if none has */
    uint64_t first_sample, last_sample; /* likewise, with their spans */
    uint64_t *samples_by_event;         /* an stb array */
    bool may_have_lock_waits; /* among the samples of wall; before version 5, only their frames tell */
    size_t main_event;        /* the first of the header's events that has samples, or 0 */
};

void side_records_read(struct side_records *side, struct perf_reader *reader);
void side_records_free(struct side_records *side);

static inline const struct perf_event_header *side_record_at(const struct side_records *side, size_t index)
{
    return (const struct perf_event_header *)(side->bytes + side->records[index].offset);
}

/* Whether this is the mapping of a code cache, or of a file that --jitdump made from one. */
bool side_records_holds_java(const struct perf_mapping *mapping);

/* Whether such a mapping is the last to have held address. */
bool side_records_is_generated(struct side_records *side, pid_t pid, uint64_t address);
