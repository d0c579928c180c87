/* The one way through a recording's samples: each with its thread, its weight, and the code that stood at
 * each of its addresses at its time. */
#pragma once

#include "attach/query/frame.h"
#include "attach/query/recorded_events.h"
#include "attach/store/raw_sample.h"
#include "attach/store/timeline.h"

/* One address in a sample. Inlining can make several frames of it. */
struct site {
    uint64_t *address; /* within the sample's record */
    struct code *code; /* NULL unless the history knows it */
    bool is_generated; /* in the JVM's code cache, known or not */
    bool in_kernel, is_caller;
    uint32_t frame_count; /* how many of the sample's frames it makes */
};

/* Valid until the next one. The texts stay, at their addresses, until samples_close. */
struct sample {
    uint64_t time;
    pid_t pid, tid;
    const char *thread;
    const struct about_jvm *process; /* NULL unless it is a JVM */
    const char *jvm; /* "MAIN (PID)", or "MAIN (PID) in CONTAINER", if the recording holds several JVMs, for
                        other processes too; else NULL */
    const struct perf_event_attr *event;
    const struct recorded_event *recorded_event; /* lock, where event may be the attr of wall */
    bool is_main_event;
    enum sample_state state; /* STATE_RUNNING, unless the event is in milliseconds */
    bool is_in_doubt;        /* a frame may hide a method that is inlined into it; see doubt.h */
    uint64_t weight;         /* what it adds to a view's counts: 1 for a clock, or else its period */

    /* See raw_sample.h. They are all zero unless event_has_wait_fields. The span, and with it the weight, is
     * cut to the selection's range; the wait is not. */
    struct time_span span, wait;
    pid_t holder_id; /* 0 if unknown; see sample_holder */

    uint64_t period; /* nanoseconds, for a clock */

    struct perf_event_header *record;
    struct history *history; /* NULL if none covers it */
    struct site ip;          /* its address is NULL if the event has none */
    bool has_chain;
    struct site *sites;   /* an stb array, leaf first: the call chain, or else the ip */
    struct frame *frames; /* an stb array, leaf first; only after samples_name */
    struct samples *reader;

    /* 0 unless the sink asks_for_frames and the sample has a history. Samples with one id have the same
     * process and frames. Ids count up from 1, and are void when the numbers of frames are. */
    uint64_t stack_id;
};

/* How many stacks a view needs to remember, each at its id modulo this. */
#define STACK_MEMORY_SIZE ((size_t)1 << 18)

/* The current sample's frames, which it looks up if need be. */
const struct frame *sample_frames(const struct sample *sample);

/* The thread that held the lock for which a sample waits, and what it was doing. */
struct holder {
    const char *thread;
    enum sample_state state;
    struct site *sites;   /* as a sample's; there can be none */
    struct frame *frames; /* likewise */
};

/* Looks it up, for the current sample only, and is valid as long. NULL if the sample has no holder. */
const struct holder *sample_holder(const struct sample *sample);

/* A pause that overlaps the selection's range. Valid until the next one; its texts last as a sample's do. */
struct selected_pause {
    struct jvm_pause pause;    /* whole, so it can begin before the range or end after it */
    uint64_t length_in_range;  /* the part of the time from asked to ended */
    const struct holder *late; /* the thread that held it up, with its frames; NULL if that is unknown */
};

/* recording must outlive the result, and has one reader at a time. */
struct samples *samples_open(struct recording *recording);
void samples_close(struct samples *samples);

/* Has the records between the samples passed to take, in their order. */
typedef void other_record_handler(void *context, const struct perf_event_header *record, size_t size);
void samples_pass_others(struct samples *samples, other_record_handler *take, void *context);

/* Gives the samples their frames. Call it before samples_pass_others and the first samples_next. */
int samples_name(struct samples *samples, struct error *err);

/* Those of the recording's selection, in the order of the file. NULL at its end. */
struct sample *samples_next(struct samples *samples);

/* Passes each sample of recording to take, with its frames. -EINTR after an interrupt. */
typedef void sample_handler(void *context, const struct sample *sample);
int samples_pass_named(struct recording *recording, sample_handler *take, void *context, struct error *err);

/* A view that takes named samples. A new recording has its caveats only by the end. */
struct sample_sink {
    void (*begin)(void *context, const struct recording *recording);
    sample_handler *take;
    void (*end)(void *context, const struct recording *recording);
    void *context;
    /* After each segment of a directory: the texts and the numbers of frames that it has seen are void. */
    void (*forget)(void *context);

    /* Either may be NULL. Those of the selected range and JVM come before the samples of their recording or
     * segment: first the pauses and then the readings, each in order of time. A reading comes whole if its
     * interval overlaps the range. The filters for threads and frames do not apply. */
    void (*take_pause)(void *context, const struct selected_pause *pause);
    void (*take_reading)(void *context, const struct gauge_reading *reading);

    /* Before each segment of a directory, with the selected part of its time. It may be NULL. */
    void (*take_segment)(void *context, const struct recording *segment, struct time_span span);

    /* Of a sample with a stack_id, take reads neither ip nor sites, and frames only through sample_frames.
     * That saves their look-up for a stack that it remembers. */
    bool asks_for_frames;
};

/* As samples_pass_named, with the pauses and readings before the samples. The caller calls begin and end. If
 * the sink takes either and some are lost, the recording gets a caveat. */
int samples_pass_to(struct recording *recording, const struct sample_sink *sink, struct error *err);

/* Only the selected pauses, to the sink's take_pause. Call it before the first samples_next. */
void samples_pass_pauses(struct samples *samples, const struct sample_sink *sink);
