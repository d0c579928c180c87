#pragma once

#include "attach/perf/record_parser.h"
#include "attach/store/history/format.h"

/* perf looks in a map file only for addresses in an anonymous mapping. So each such mapping is followed by
 * one for the invented addresses, which thereby comes before any sample of Java code, whatever the order of
 * forks and of the CPUs' buffers. Returns that mapping, which lasts until the next call, or NULL. */
static inline const struct perf_event_header *invented_range_after(const struct perf_event_header *record)
{
    static uint64_t twin[PERF_RECORD_SIZE_MAX / 8];
    struct perf_event_header *out = (struct perf_event_header *)twin;
    struct perf_mapping mapping;
    if (!perf_parse_mapping(record, &mapping) || !mapping.generated || mapping.start == INVENTED_START)
        return NULL;
    mapping.start = mapping.offset = INVENTED_START;
    mapping.end = INVENTED_END;
    return perf_alter_mapping(record, &mapping, out) ? out : NULL;
}
