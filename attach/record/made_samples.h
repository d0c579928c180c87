/* Writes the samples of a made event, with the records of threads and mappings that perf needs to show them.
 */
#pragma once

#include "attach/record/recorded_jvm.h"
#include "attach/record/stack_rewriter.h"
#include "attach/record/thread_namer.h"
#include "attach/store/event_types.h"

struct made_sample {
    pid_t tid; /* as we see it */
    uint64_t time, weight;
    bool is_waiting;
    bool is_named;         /* its thread has been named for this time */
    const uint64_t *chain; /* leaf first, as in a perf_sample: it starts with a PERF_CONTEXT_ marker */
    size_t chain_size;
    const char
        *thread_name; /* from the agent: then tid is as the JVM sees it, and all addresses are invented */
};

/* The arguments must outlive the result. Call it before rewriter begins a file, which becomes one of event.
 */
struct made_samples *made_samples_create(enum event_type event, struct stack_rewriter *rewriter,
                                         struct thread_namer *thread_namer);

/* Call it after the last file has ended. Accepts NULL. */
void made_samples_free(struct made_samples *made);

/* has_ended also says so in the file. */
void made_samples_forget_jvm(struct made_samples *made, struct recorded_jvm *jvm, bool has_ended);

/* Reports the libraries and the code that jvm has mapped since. A walk needs them. Cheap while there are
 * none. */
void made_samples_note_mappings(struct made_samples *made, struct recorded_jvm *jvm);

/* A wait is written long after it was seen, so its thread is named at once: see thread_namer_note_rest. If
 * the second returns true, the wait's samples have is_named. */
void made_samples_prepare_rest(struct made_samples *made, struct recorded_jvm *jvm, pid_t tid,
                               uint64_t last_rest);
bool made_samples_note_rest(struct made_samples *made, struct recorded_jvm *jvm, pid_t tid, uint64_t time);

void made_samples_add(struct made_samples *made, struct recorded_jvm *jvm, const struct made_sample *sample);
