/* Follows the safepoints of one JVM: by breakpoints if it can, and by the JVM's counters for the rest. */
#pragma once

#include "attach/events/pauses/breakpoint_trial.h"
#include "attach/events/producer.h"

/* Reads libjvm.so's symbols. The breakpoints wait for the first round, so that the events of samples get the
 * memory that may be locked first. All arguments must outlive the result. */
struct pause_watch *pause_watch_create(const struct producer_setup *setup, struct sampled_jvm *jvm,
                                       const struct trial_verdict *trial);

void pause_watch_observe(struct pause_watch *watch, const struct raw_sample *sample);
void pause_watch_round(struct pause_watch *watch, uint64_t now);

/* A segment ends, and with it the names of the addresses in stacks. */
void pause_watch_flush(struct pause_watch *watch);

/* Stores what is left of the pauses that began before this time, and removes the breakpoints. */
void pause_watch_end(struct pause_watch *watch, uint64_t time);

void pause_watch_free(struct pause_watch *watch);
