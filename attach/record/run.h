/* What the parts of a running recorder share, and the files that it writes. */
#pragma once

#include "attach/hotspot/arrivals.h"
#include "attach/record/made_samples.h"
#include "attach/record/older_frames.h"
#include "attach/record/recorder.h"

struct run {
    struct recorder *recorder;
    struct source *source;
    struct stack_rewriter *rewriter;
    struct older_frames older_frames;
    struct native_namer *namer;
    struct thread_namer *thread_namer;
    struct made_samples *made; /* NULL unless the event is a made one */
    uint64_t began, stopped;   /* 0 until then */
    bool is_crowd;             /* see source_setup */

    /* The roster's. */
    struct {
        pid_t key;
        struct recorded_jvm *value;
    } * by_pid;
    int deaths; /* readable when a JVM has ended */
    struct arrivals arrivals;
    uint64_t next_arrivals;
    bool has_new_jvms; /* since the description was stored */
};

/* A source_record_handler. */
void run_take_record(void *run, const struct perf_event_header *record, size_t size);

/* Creates the samples' and the names' files of the recorder's current recording, and describes it. After a
 * failure the run can go on, to no file. */
int run_begin_files(struct run *run, struct error *err);

/* Notes what has kept native frames from their names, and ends the samples' file. */
void run_end_files(struct run *run);

/* Counts the waits that have not ended. */
void run_finish_waits(struct run *run, struct recorded_jvm *recorded);

/* Returns rc, the result of a write; or 0 if that has met a full disk, which a recorder of segments waits
 * out. */
int recorder_bear_full_disk(struct recorder *recorder, int rc);

/* rc is the result of a write. The first failure ends a single recording early. */
void recorder_note_write(struct recorder *recorder, int rc);

/* With the notes and more_caveats, an stb array, as its caveats. */
int recorder_store_about(struct recorder *recorder, char *const *more_caveats);
