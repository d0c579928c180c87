/* Makes a recording: a source samples, each JVM's code goes into a history, and stack copies are walked as
 * they come. It is written under a temporary name, so that a failed attempt displaces nothing. */
#pragma once

#include "attach/capture/launch.h"
#include "attach/capture/recorded_jvm.h"
#include "attach/client/agent_call.h"
#include "attach/recording/about.h"
#include "attach/sampling/source.h"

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
    bool is_discarded;                   /* it was empty, so the earlier one has stayed */
};

struct recorder {
    /* Set by the caller. */
    const char *path;
    struct sampling sampling;         /* STACKS_AUTO is replaced by the choice */
    uint64_t duration, history_limit; /* a duration of 0 has no end */
    enum agent_choice agent;
    bool jitdump, force;
    void (*progress)(uint64_t elapsed, uint64_t size);

    char **notes; /* an stb array of what the user should know */

    struct recording_facts facts;
    struct about about; /* what is stored of it; the closing account adds to its caveats later */

    char *temporary;
    struct recorded_jvm **jvms;
    struct symtab *listing; /* of a JVM that takes no agent, from before the recording */
    struct launch *launch;
};

/* One of these two comes first. jvm is taken over. Call recorder_close in any case. */
int recorder_attach(struct recorder *recorder, const struct jvm *jvm, struct error *err);
int recorder_launch(struct recorder *recorder, struct launch *launch, char *const *command,
                    struct error *err);

/* Records until the duration is over, the target ends, or the user interrupts. Then puts the recording in
 * place, and keeps an earlier one as .old. Succeeds if sampling began; facts tell the rest. */
int recorder_run(struct recorder *recorder, struct error *err);

void recorder_close(struct recorder *recorder);
