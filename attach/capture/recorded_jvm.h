/* One JVM under recording: takes its code into its history file, from its agent or from outside. */
#pragma once

#include "agent/shared/symtab.h"
#include "attach/base/inbox.h"
#include "attach/capture/allocations.h"
#include "attach/capture/cpu_meter.h"
#include "attach/hotspot/jvm.h"
#include "attach/hotspot/settings.h"
#include "attach/unwind/java_process.h"

struct recorded_jvm {
    struct jvm jvm;
    char *main; /* its class or jar */
    struct jvm_version version;
    struct inbox channel;
    struct history_writer history;
    struct java_process *java; /* NULL if its memory cannot be read */
    struct error unwalkable;   /* then, why */
    bool is_watched;           /* from outside */
    struct wire_status status;
    enum wire_end end; /* END_FINISHED while the agent is still there */
    uint64_t hang_up_time;
    int64_t clock_shift;  /* of the agent's times */
    uint64_t last_sample; /* its time */
    struct cpu_meter cpu;
    struct wait_sampler *waits; /* left to the loop */

    /* With an interval, the agent sends these in place of code. */
    struct allocations allocations;
    struct made_samples *made;
    enum wire_end allocations_end; /* END_FINISHED unless they ended before their time */
    bool is_cost_told;             /* that to its virtual threads */
};

/* jvm is open. Creates the history within the recording at path. */
int recorded_jvm_begin(struct recorded_jvm *recorded, const char *path, uint64_t history_limit,
                       struct error *err);

/* Follows its code from outside. Fails if its memory cannot be read. */
int recorded_jvm_watch(struct recorded_jvm *recorded, bool with_code, struct error *err);

/* A record_handler. */
int recorded_jvm_take(void *context, struct wire_head *record, struct error *err);

/* Takes what has arrived, up to a point. Returns true if more is likely to be waiting. */
bool recorded_jvm_listen(struct recorded_jvm *recorded);

/* Called about twice a second. */
void recorded_jvm_tick(struct recorded_jvm *recorded);

/* For a JVM that takes no agent and cannot be read: its own lists of code, from before and after, as the
 * whole history. */
void recorded_jvm_take_listings(struct recorded_jvm *recorded, struct symtab *before, struct symtab *after);

/* Ends the history, and lets the agent go. Returns the first failure to write. */
int recorded_jvm_end(struct recorded_jvm *recorded);
