#include "attach/store/event_types.h"

#include <string.h>
#include <time.h>

#include "attach/perf/record_parser.h"

/* The attr tells the event, since a recording that was cut short has no names. This is "PJAVAEV" and a zero.
 */
#define CONFIG_MARK 0x504a415641455600U

/* A bit of config2. */
#define HAS_WAIT_FIELDS 1U

/* No software event of the kernel's has this number. Versions 3 and 4 have that of BPF's output, in whose
 * samples perf 5.10 expects further fields. */
#define OWN_CONFIG 0x504a

#define TYPE_ROW(constant, name, unit) [constant] = { #name, unit },
static const struct {
    const char *name;
    enum count_unit unit;
} types[] = { [EVENT_KERNEL] = { "cpu" }, OWN_EVENTS(TYPE_ROW) };

const char *sample_state_name(enum sample_state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_RUNNING] = "running",
        [STATE_CPU_QUEUE] = "waiting for a CPU",
        [STATE_LOCK] = "waiting for a lock",
        [STATE_OTHER_WAIT] = "other waits",
        [STATE_NETWORK] = "waiting on network",
        [STATE_DISK] = "waiting for a disk",
        [STATE_PAUSE] = "paused by the JVM",
        [STATE_THROTTLED] = "throttled by quota",
        [STATE_IDLE] = "idle",
        [STATE_PINNED] = "pinned",
        [STATE_CARRIER_QUEUE] = "waiting for a carrier",
    };
    return names[state];
}

const enum sample_state sample_states_in_order[STATE_COUNT] = {
    STATE_RUNNING, STATE_CPU_QUEUE, STATE_CARRIER_QUEUE, STATE_THROTTLED,  STATE_PAUSE, STATE_PINNED,
    STATE_LOCK,    STATE_DISK,      STATE_NETWORK,       STATE_OTHER_WAIT, STATE_IDLE,
};

const char *count_unit_name(enum count_unit unit)
{
    static const char *const units[] = { "sample", "event", "millisecond", "byte" };
    return units[unit];
}

enum count_unit count_unit_of(const struct perf_event_attr *attr)
{
    enum event_type type = event_type_of(attr);
    return type != EVENT_KERNEL ? types[type].unit : perf_is_clock(attr) ? UNIT_SAMPLES : UNIT_EVENTS;
}

const char *event_type_name(enum event_type type)
{
    return types[type].name;
}

enum event_type event_type_named(const char *name)
{
    enum event_type type = EVENT_KERNEL;
    while (type < EVENT_TYPE_COUNT && strcmp(name, types[type].name) != 0)
        type++;
    return type;
}

enum count_unit event_type_unit(enum event_type type)
{
    return types[type].unit;
}

enum event_type event_type_of(const struct perf_event_attr *attr)
{
    bool is_ours = attr->type == PERF_TYPE_SOFTWARE &&
                   (attr->config == OWN_CONFIG || attr->config == PERF_COUNT_SW_BPF_OUTPUT) &&
                   attr->config1 - CONFIG_MARK < EVENT_TYPE_COUNT;
    return is_ours ? (enum event_type)(attr->config1 - CONFIG_MARK) : EVENT_KERNEL;
}

bool event_has_wait_fields(const struct perf_event_attr *attr)
{
    return attr->config2 & HAS_WAIT_FIELDS && count_unit_of(attr) == UNIT_MILLISECONDS;
}

struct perf_event_attr event_type_attr(enum event_type type, uint64_t rate)
{
    bool is_time = types[type].unit == UNIT_MILLISECONDS;
    return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
                                     .size = PERF_ATTR_SIZE_VER5,
                                     .config = OWN_CONFIG,
                                     .config1 = CONFIG_MARK + type,
                                     .config2 = is_time ? HAS_WAIT_FIELDS : 0,
                                     .sample_period = rate,
                                     .freq = is_time,
                                     .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                    PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
                                                    (is_time ? PERF_SAMPLE_ADDR : 0),
                                     .sample_id_all = 1,
                                     .use_clockid = 1,
                                     .clockid = CLOCK_MONOTONIC };
}
