/* The producers of one recorder. An event that fails says why, and the others go on. */
#pragma once

#include "attach/events/producer.h"
#include "attach/record/timeline_producers.h"
#include "attach/store/sample_file.h"

/* Set setup, and leave the rest zero. */
struct event_set {
    struct producer_setup setup;
    struct producer *producers[EVENT_TYPE_COUNT]; /* NULL where there is none; it may have ended */
    bool is_stored[EVENT_TYPE_COUNT];             /* it was asked for, and has not failed to start */
    bool is_running[EVENT_TYPE_COUNT];
    size_t failures;           /* of events that had started */
    bool needs_samples;        /* only the clock's samples lead to the JVMs */
    struct sampled_jvm **jvms; /* an stb array */
    struct timeline_producers timeline;
};

extern const struct producer_type *const producer_types[EVENT_TYPE_COUNT];

/* Runs what follows for each event that has a producer. The kernel's comes first, since others observe it. */
#define FOR_EACH_PRODUCER(set, event)                                                                        \
    for (enum event_type event = EVENT_KERNEL; (event) < EVENT_TYPE_COUNT; (event)++)                        \
        if ((set)->producers[event])

void event_set_create(struct event_set *set);
void event_set_close(struct event_set *set); /* once all JVMs are removed */

/* Whether the stacks of any of these events hold addresses in a JVM's generated code. */
bool events_need_code(const struct sampling *sampling);

/* Whether the agent may be asked for that code, though the user has not said so. */
bool events_allow_code_from_agent(const struct sampling *sampling);

/* *err holds why the event cannot start. Returns its code if no other is left, and otherwise 0. */
int event_set_drop(struct event_set *set, enum event_type event, struct error *err);

/* Before the start, an event that fails for a JVM is dropped. After it, the JVM is. */
int event_set_add_jvm(struct event_set *set, struct sampled_jvm *jvm, struct error *err);
void event_set_remove_jvm(struct event_set *set, struct sampled_jvm *jvm); /* accepts one that it lacks */

/* Appends to the stb array *started. */
int event_set_start(struct event_set *set, struct stored_event **started, struct error *err);

/* Returns false once all have ended. *early_end gets the failure of the last event that was left. */
bool event_set_produce(struct event_set *set, uint64_t now, struct error *early_end);
