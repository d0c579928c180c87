/* One tracepoint, probe or software event, as perf understands its name. Such events come in bursts, which
 * perf cannot copy out of its buffers in time, so we open and read them ourselves. */
#pragma once

#include "attach/events/kernel/source.h"

struct counted_event {
    struct perf_event_attr attr;
    char *name;
    char *tracing_data; /* an stb array: the formats of tracepoints, for perf to print them by */
};

/* False if sampling asks for anything else, or for more than a period, or if perf refuses the event. Call
 * counted_event_free in any case. */
bool counted_event_resolve(struct counted_event *event, const struct sampling *sampling);
void counted_event_free(struct counted_event *event);
