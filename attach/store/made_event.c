#include "attach/store/made_event.h"

#include <string.h>
#include <time.h>

#include "attach/perf/features.h"
#include "attach/perf/record_parser.h"

/* The attr tells the event, since a recording that was cut short has no names. This is "PJAVAEV" and a zero.
 */
#define CONFIG_MARK 0x504a415641455600U

static const char *const names[] = { [MADE_WALL] = "wall", [MADE_LOCK] = "lock", [MADE_ALLOC] = "alloc" };

const char *count_unit_name(enum count_unit unit)
{
    static const char *const units[] = { "sample", "event", "millisecond", "byte" };
    return units[unit];
}

enum count_unit count_unit_of(const struct perf_event_attr *attr)
{
    enum made_event event = made_event_of(attr);
    if (event)
        return event == MADE_ALLOC ? UNIT_BYTES : UNIT_MILLISECONDS;
    return perf_is_clock(attr) ? UNIT_SAMPLES : UNIT_EVENTS;
}

const char *made_event_name(enum made_event event)
{
    return names[event];
}

enum made_event made_event_named(const char *name)
{
    for (enum made_event event = MADE_WALL; event < MADE_EVENT_COUNT; event++)
        if (strcmp(name, names[event]) == 0)
            return event;
    return MADE_NONE;
}

enum made_event made_event_of(const struct perf_event_attr *attr)
{
    bool is_made = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
                   attr->config1 - CONFIG_MARK < MADE_EVENT_COUNT;
    return is_made ? (enum made_event)(attr->config1 - CONFIG_MARK) : MADE_NONE;
}

void made_event_describe(enum made_event event, struct perf_header *header)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = PERF_ATTR_SIZE_VER5,
        .config = PERF_COUNT_SW_BPF_OUTPUT,
        .config1 = CONFIG_MARK + event,
        .sample_period = 1,
        .sample_type =
            PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
        .exclude_kernel = event != MADE_WALL, /* or perf warns that the kernel is not mapped */
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC
    };
    perf_header_add_event(header, (const char *)&attr, attr.size, NULL, 0);
    perf_features_describe(header, names[event]);
}
