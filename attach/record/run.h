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

void run_create_thread_namer(struct run *run);

/* A source_record_handler. */
void run_take_record(void *run, const struct perf_event_header *record, size_t size);

/* Creates the samples' and the names' files of the recorder's current recording. After a
 * failure the run can go on, to no file. */
int run_begin_files(struct run *run, struct error *err);

/* Once the first recording has its files, and sampling has begun. */
void run_start(struct run *run);

/* Tells the output of the progress. Called about twice a second, once the histories have been flushed. */
void run_tick(struct run *run);

/* Between two rounds of samples, so that none is lost or counted twice: ends the current recording and begins
 * the next, if the output says so. All samples before drained have been taken. */
void run_turn(struct run *run, uint64_t drained);

/* Notes what has kept native frames from their names, and ends the samples' file. */
void run_end_files(struct run *run);

/* Counts the waits that have not ended. */
void run_finish_waits(struct run *run, struct recorded_jvm *recorded);

/* rc is the result of a write. The first failure that the output does not wait out ends the run early. */
void recorder_note_write(struct recorder *recorder, int rc);

/* Once its files have ended: gives the current recording to the output, with its description. */
void recorder_end_recording(struct recorder *recorder);
