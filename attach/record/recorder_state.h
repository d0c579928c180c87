/* What the parts of a recorder share. */
#pragma once

#include "attach/record/event_set.h"
#include "attach/record/recorded_jvm.h"
#include "attach/record/recorder.h"
#include "attach/record/stack_walker.h"
#include "attach/record/thread_names/thread_namer.h"

/* Which JVMs are recorded, and how they are found. Any of the functions but is_over may be NULL. */
struct scope {
    int fd;                 /* -1, or readable when admit has work */
    bool is_behind;         /* admit has more to do at once */
    const char *why_no_jvm; /* for a recording that has met none */

    /* Each round until the stop, from just before the first samples on. */
    void (*admit)(struct scope *scope, struct recorder *recorder);

    /* For a sample from a process that is not known as a JVM. Returns it if it is one by now. */
    struct recorded_jvm *(*identify)(struct scope *scope, struct recorder *recorder, pid_t pid,
                                     uint64_t time);

    void (*begin)(struct scope *scope); /* all is ready for samples */
    bool (*is_over)(struct scope *scope, struct recorder *recorder);
    void (*interrupt)(struct scope *scope);
    void (*close)(struct scope *scope);
};

struct recorder {
    struct event_sink sink; /* see sample_pipeline.c */
    const struct record_options *options;
    struct record_result *result;
    struct output *output;
    struct scope *scope;
    struct event_set events;
    uint64_t began, stopped; /* 0 until then */

    /* The JVMs. */
    struct recorded_jvm **jvms;
    struct {
        pid_t key;
        struct recorded_jvm *value;
    } * by_pid;
    int deaths; /* readable when one has ended */

    /* The way of a sample. */
    struct stack_walker *walker;
    struct thread_namer *thread_namer;
    const struct raw_sample *named_sample; /* the one whose thread is being named, or NULL */
    struct sample_file file;
    struct history_writer timeline; /* of pauses and readings */

    /* The current recording's description. */
    struct about about;
    bool has_new_jvms; /* since it was stored */
    size_t notes_told;
    char **earlier_notes; /* those of the last segment, which need not be said again */
    char **caveats;       /* from on_start */
};

/* Adds a note for the user, which also becomes a caveat of the current recording. */
#define recorder_note(recorder, ...) arrput((recorder)->result->report.notes, must_format(__VA_ARGS__))

/* Sets up sink and thread_namer. */
void sample_pipeline_connect(struct recorder *recorder);

void recorder_close_scope(struct recorder *recorder);

/* Chooses how stacks are taken, and takes over scope. obstacle is why stacks cannot be walked, or NULL.
 */
int recorder_follow(struct recorder *recorder, struct scope *scope, bool keeps_frame_pointers,
                    const char *obstacle, struct error *err);
