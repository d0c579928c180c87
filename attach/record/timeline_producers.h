/* The producers that are no event: those of pauses and gauges. They run in every recording, within the rounds
 * that the events bring about. So they never wake the recorder, keep it running, or make it fail. */
#pragma once

#include "attach/events/producer.h"

/* All zero is one without producers. */
struct timeline_producers {
    struct timeline_producer *running; /* an stb array */
    struct producer_report *report;
    bool is_stopped;
};

/* setup must outlive them. */
void timeline_producers_create(struct timeline_producers *set, const struct producer_setup *setup);
void timeline_producers_close(struct timeline_producers *set); /* once all JVMs are removed */

/* These call the function of that name in each producer. One that fails to start or to produce leaves a note,
 * and then only has its JVMs removed. A failure to add a JVM is ignored. */
void timeline_producers_add_jvm(struct timeline_producers *set, struct sampled_jvm *jvm);
void timeline_producers_remove_jvm(struct timeline_producers *set, struct sampled_jvm *jvm);
void timeline_producers_start(struct timeline_producers *set);
void timeline_producers_observe(struct timeline_producers *set, const struct raw_sample *sample);
void timeline_producers_flush(struct timeline_producers *set, uint64_t time);
void timeline_producers_stop(struct timeline_producers *set, uint64_t time);

/* Only in those whose interval has passed, until the stop. */
void timeline_producers_produce(struct timeline_producers *set, uint64_t now);
