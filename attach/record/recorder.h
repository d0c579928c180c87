/* Makes a recording, or segment after segment: producers give samples, each JVM's code goes into a history,
 * and stack copies are walked as they come. */
#pragma once

#include "attach/client/agent_call.h"
#include "attach/events/producer.h"
#include "attach/record/cpu_meter.h"
#include "attach/record/launch.h"
#include "attach/record/output.h"

/* How a recording went, beyond what its files tell. All zero at first. */
struct record_result {
    struct producer_report report;
    struct stored_event *events; /* an stb array: those that have started, in the user's order */
    enum stack_mode stacks;      /* never STACKS_AUTO */
    uint64_t samples;
    bool has_only_sampled_code;          /* in a history, as it was read from outside */
    bool can_walk, keeps_frame_pointers; /* whichever way stacks were taken */
    struct cpu_use cpu;                  /* of the JVMs */
    struct error early_end;              /* its code is 0 if the recording ran its course */
};

struct record_options {
    const char *path;
    struct sampling sampling;
    uint64_t duration, history_limit; /* a duration of 0 has no end */
    enum agent_choice agent;
    bool jitdump, force;
    void (*progress)(uint64_t elapsed, uint64_t size); /* may be NULL */
    void (*say)(const char *text);

    /* For a continuous output, once sampling has begun. Returns the caveats of all its recordings. */
    char **(*on_start)(const struct record_options *options, const struct record_result *result);
};

/* The arguments must outlive the result. */
struct recorder *recorder_create(const struct record_options *options, struct output *output,
                                 struct record_result *result);
void recorder_free(struct recorder *recorder);

/* Takes over jvm, and ignores one that it has. */
int recorder_attach(struct recorder *recorder, struct jvm *jvm, struct error *err);

/* One of these then says which JVMs to record: the attached ones, all in sight, or those under a command. */
int recorder_follow_attached(struct recorder *recorder, struct error *err);
int recorder_follow_all(struct recorder *recorder, struct error *err);
int recorder_follow_command(struct recorder *recorder, struct launch *launch, char *const *command,
                            struct error *err);

/* Says the notes that are new. */
void recorder_tell(struct recorder *recorder);

/* Records until the duration is over, the target ends, or the user interrupts. Succeeds if sampling began;
 * the result tells the rest. The caller then finishes the output. */
int recorder_run(struct recorder *recorder, struct error *err);
