/* Makes a recording: perf samples, each JVM's agent sends its history, and stack copies are walked as they
 * come. It is written under a temporary name, so that a failed attempt displaces nothing. */
#pragma once

#include "attach/capture/launch.h"
#include "attach/capture/recorded_jvm.h"
#include "attach/capture/stack_rewriter.h"
#include "attach/perf/record_command.h"

struct recorder {
    /* Set by the caller. */
    const char *path;
    struct sampling sampling;         /* STACKS_AUTO is replaced by the choice */
    uint64_t duration, history_limit; /* a duration of 0 has no end */
    bool jitdump, force;
    void (*progress)(uint64_t elapsed, uint64_t size);

    char **notes; /* an stb array of what the user should know; the caller may take them at any time */

    bool chose_to_copy;
    char *temporary;
    struct recorded_jvm **jvms;
    struct symtab *listing; /* of a JVM that takes no agent, from before the recording */
    struct launch *launch;
    struct perf_record perf;
    struct stack_rewriter *rewriter;
};

/* One of these two comes first. jvm is taken over. Call recorder_close in any case. */
int recorder_attach(struct recorder *recorder, const struct jvm *jvm, struct error *err);
int recorder_launch(struct recorder *recorder, struct launch *launch, char *const *command,
                    struct error *err);

/* Records until the duration is over, the target ends, or the user interrupts. Then puts the recording in
 * place, and keeps an earlier one as .old. */
int recorder_run(struct recorder *recorder, struct error *err);

void recorder_close(struct recorder *recorder);
