/* The events that the kernel does not have, whose samples perf-java makes itself. In a perf.data each is a
 * software event of the kind that BPF programs write, which perf reads without asking more. Its period is in
 * its unit. */
#pragma once

#include "attach/perf/header.h"

/* Stored in recordings. */
enum made_event { MADE_NONE, MADE_WALL, MADE_LOCK, MADE_ALLOC, MADE_EVENT_COUNT };

/* In the header of a sample: its thread was not running. */
#define MADE_MISC_WAITING PERF_RECORD_MISC_SWITCH_OUT

enum count_unit { UNIT_SAMPLES, UNIT_EVENTS, UNIT_MILLISECONDS, UNIT_BYTES };

/* In the singular. */
const char *count_unit_name(enum count_unit unit);
enum count_unit count_unit_of(const struct perf_event_attr *attr);

static inline bool made_event_is_of_waits(enum made_event event)
{
    return event == MADE_WALL || event == MADE_LOCK;
}

const char *made_event_name(enum made_event event);
enum made_event made_event_named(const char *name);
enum made_event made_event_of(const struct perf_event_attr *attr);

/* Makes header that of a recording of event. */
void made_event_describe(enum made_event event, struct perf_header *header);
