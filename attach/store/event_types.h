/* The events that perf-java has beyond the kernel's. In a perf.data each is a software event that perf does
 * not know, and reads without asking more. Its period is in its unit. */
#pragma once

#include "attach/perf/header.h"

enum count_unit { UNIT_SAMPLES, UNIT_EVENTS, UNIT_MILLISECONDS, UNIT_BYTES };

/* A new event needs a row at the end, since recordings store the row's number, and a NAME_producer in its
 * folder under events/. The samples of an event in milliseconds have a state. */
#define OWN_EVENTS(ROW)                                                                                      \
    ROW(EVENT_WALL, wall, UNIT_MILLISECONDS)                                                                 \
    ROW(EVENT_LOCK, lock, UNIT_MILLISECONDS)                                                                 \
    ROW(EVENT_ALLOC, alloc, UNIT_BYTES)                                                                      \
    ROW(EVENT_NATIVEMEM, nativemem, UNIT_BYTES)                                                              \
    ROW(EVENT_LIVE, live, UNIT_BYTES)

/* EVENT_KERNEL is `cpu`, and any event of perf's. */
#define EVENT_CONSTANT(constant, name, unit) constant,
enum event_type { EVENT_KERNEL, OWN_EVENTS(EVENT_CONSTANT) EVENT_TYPE_COUNT };

/* What a sample's thread was doing. Recordings store these numbers. */
enum sample_state {
    STATE_RUNNING,
    STATE_CPU_QUEUE,
    STATE_LOCK,
    STATE_OTHER_WAIT,
    STATE_NETWORK,
    STATE_DISK,
    STATE_PAUSE,         /* the JVM holds it at a safepoint */
    STATE_THROTTLED,     /* it is ready to run, but its cgroup has used up its quota */
    STATE_IDLE,          /* it waits for work */
    STATE_PINNED,        /* a virtual thread that waits on its carrier, for anything but a lock */
    STATE_CARRIER_QUEUE, /* a virtual thread that is ready to run, and has no carrier */
    STATE_COUNT
};

/* As in "waiting for a lock". */
const char *sample_state_name(enum sample_state state);

/* The order in which views list the states: work, what keeps a thread from it, and idle waits last. */
extern const enum sample_state sample_states_in_order[STATE_COUNT];

/* In the singular. */
const char *count_unit_name(enum count_unit unit);
enum count_unit count_unit_of(const struct perf_event_attr *attr);

/* EVENT_KERNEL is called "cpu". A name that is none of these gives EVENT_TYPE_COUNT. */
const char *event_type_name(enum event_type type);
enum event_type event_type_named(const char *name);
enum count_unit event_type_unit(enum event_type type); /* of one of our own */
enum event_type event_type_of(const struct perf_event_attr *attr);

/* Whether its samples have those of wait_fields.h: wall and lock do, from version 5. */
bool event_has_wait_fields(const struct perf_event_attr *attr);

/* For one of our own. rate is in samples a second, or for an event in bytes, the bytes between two samples.
 */
struct perf_event_attr event_type_attr(enum event_type type, uint64_t rate);
