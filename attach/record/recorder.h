/* Makes a recording, or segment after segment: a source samples, each JVM's code goes into a history, and
 * stack copies are walked as they come. */
#pragma once

#include "attach/client/agent_call.h"
#include "attach/events/kernel/source.h"
#include "attach/record/launch.h"
#include "attach/record/output.h"
#include "attach/record/recorded_jvm.h"

/* How a recording went, beyond what its files tell. */
struct recording_facts {
    struct source_facts source;
    uint64_t samples, throttled;
    uint64_t lost_allocations;
    bool is_clock; /* the first event counts CPU time, and so cpu.sampled does */
    bool has_frequency;
    bool has_only_sampled_code;          /* in a history, as it was read from outside */
    bool lacks_kernel_stacks;            /* of waiting threads */
    bool can_walk, keeps_frame_pointers; /* whichever way stacks were taken */
    struct cpu_use cpu;                  /* of the JVMs */
    struct error early_end;              /* its code is 0 if the recording ran its course */
};

struct recorder {
    /* Set by the caller. */
    const char *path;
    struct sampling sampling;         /* STACKS_AUTO is replaced by the choice */
    uint64_t duration, history_limit; /* a duration of 0 has no end */
    enum agent_choice agent;
    bool jitdump, force;
    bool follows_all; /* every JVM in sight */
    struct keeping keeping;
    void (*progress)(uint64_t elapsed, uint64_t size);
    void (*say)(const char *text);
    char **(*on_start)(const struct recorder *recorder); /* for segments; gives the caveats of them all */

    char **notes; /* an stb array of what the user should know; see recorder_tell */
    size_t notes_told;
    char **earlier_notes; /* those of the last segment, which need not be said again */
    char **caveats;       /* from on_start */

    struct recording_facts facts;
    struct about about;   /* what is stored of it; the closing account adds to its caveats later */
    struct error refusal; /* of a launched JVM's agent; its code is 0 if there was none */

    struct output *output;
    struct recorded_jvm **jvms;
    struct launch *launch;
};

/* This comes first. Call recorder_close in any case. */
int recorder_open(struct recorder *recorder, struct error *err);

/* Then, unless it follows all: the first for each JVM, which is taken over, and the second; or else the
 * third. */
int recorder_attach(struct recorder *recorder, const struct jvm *jvm, struct error *err);
int recorder_choose_stacks(struct recorder *recorder, struct error *err);
int recorder_launch(struct recorder *recorder, struct launch *launch, char *const *command,
                    struct error *err);

/* Says the notes that are new. */
void recorder_tell(struct recorder *recorder);

/* Records until the duration is over, the target ends, or the user interrupts. Succeeds if sampling began;
 * facts tell the rest. The caller then finishes the output. */
int recorder_run(struct recorder *recorder, struct error *err);

void recorder_close(struct recorder *recorder);
