/* One JVM under recording: takes its code into its history file, from its agent or from outside. */
#pragma once

#include "agent/shared/symtab.h"
#include "attach/base/inbox.h"
#include "attach/events/producer.h"
#include "attach/hotspot/jvm.h"
#include "attach/hotspot/settings.h"
#include "attach/hotspot/threads/java_stacks.h"
#include "attach/record/cpu_meter.h"
#include "attach/store/history/writer.h"
#include "attach/store/store.h"
#include "attach/unwind/mirror/java_process.h"

struct recorded_jvm {
    struct sampled_jvm sampled; /* what the producers see of it */
    struct jvm jvm;
    char *main, *container; /* the former is its class or jar */
    struct jvm_version version;
    bool has_died;
    struct inbox channel;
    struct history_writer history;
    char history_name[HISTORY_NAME_SIZE];
    struct invented_names invented; /* those of the present history */
    struct symtab *listing;         /* of a JVM that takes no agent, from before the recording */
    struct java_process *java;      /* NULL if its memory cannot be read */
    struct error unwalkable;        /* then, why */
    struct java_stacks stacks;
    bool is_watched; /* from outside */
    struct wire_status status;
    enum wire_end end; /* END_FINISHED while the agent is still there */
    uint64_t hang_up_time;
    int64_t clock_shift;  /* of the agent's times */
    uint64_t last_sample; /* its time */
    struct cpu_meter cpu;
    size_t agent_count; /* how often a launched one has connected to us */
};

/* Takes over jvm, and channel, which is -1 for a JVM without the agent. */
struct recorded_jvm *recorded_jvm_create(const struct jvm *jvm, int channel, bool is_low_overhead);
void recorded_jvm_free(struct recorded_jvm *recorded);

/* Creates its history in store, for the samples from time on. After a failure it can
 * still be recorded, to no file. */
int recorded_jvm_begin(struct recorded_jvm *recorded, const struct store *store, uint64_t history_limit,
                       uint64_t time, struct error *err);

/* Returns the first failure to write. A watched JVM can then begin again. */
int recorded_jvm_end_history(struct recorded_jvm *recorded, uint64_t time);

/* Must come between the end of a history in store and the next begin. It reads that history back, so that the
 * next can repeat its methods. To hold them all along would add to the peak of memory, at a segment's end. */
void recorded_jvm_carry_code_over(struct recorded_jvm *recorded, const struct store *store);

/* Follows its code from outside. Fails if its memory cannot be read. */
int recorded_jvm_watch(struct recorded_jvm *recorded, bool with_code, struct error *err);

/* A record_handler. */
int recorded_jvm_take(void *context, struct wire_head *record, struct error *err);

/* Takes what has arrived, up to a point. Returns true if more is likely to be waiting. The code of one
 * JVM of many is looked at only when it is sampled, and once a second. */
bool recorded_jvm_listen(struct recorded_jvm *recorded, bool is_one_of_many);

void recorded_jvm_note_death(struct recorded_jvm *recorded);

/* Whether it has ended, and there is no more to hear from it. */
bool recorded_jvm_is_over(const struct recorded_jvm *recorded);

/* Called about twice a second. */
void recorded_jvm_tick(struct recorded_jvm *recorded);

/* For a JVM that takes no agent and cannot be read: its own lists of code, from before and after, as the
 * whole history. */
void recorded_jvm_take_listings(struct recorded_jvm *recorded, struct symtab *before, struct symtab *after);
