/* What each event implements, and what the recorder offers it. Times are on the clock of the samples. */
#pragma once

#include <poll.h>

#include "attach/events/sampling.h"
#include "attach/hotspot/jvm.h"
#include "attach/store/raw_sample.h"
#include "attach/store/timeline.h"
#include "attach/unwind/walk.h"

struct sampled_jvm {
    struct jvm *jvm;
    struct java_process *java; /* NULL if its memory cannot be read */
    struct invented_names *invented;
    bool has_exited;
};

struct event_sink {
    void (*take)(struct event_sink *sink, struct raw_sample sample);

    /* For what perf's records tell between samples: mappings, names, forks, losses. size includes any bytes
     * that trail the record. */
    void (*take_record)(void *sink, const struct perf_event_header *record, size_t size);

    /* For a producer that walks stacks itself. The first gives a walk whose fields are set up to its time.
     * The second has that walk's frames named, and appends those from depth on to the stb array *chain. */
    struct walk *(*begin_walk)(struct event_sink *sink, struct sampled_jvm *jvm);
    void (*end_walk)(struct event_sink *sink, enum walk_end end, size_t depth, uint64_t **chain);

    /* A wait is written long after it was seen, so its thread is named around the look: see thread_namer.h.
     */
    void (*prepare_rest)(struct event_sink *sink, struct sampled_jvm *jvm, pid_t tid, uint64_t last_rest);
    bool (*name_at_rest)(struct event_sink *sink, struct sampled_jvm *jvm, pid_t tid, uint64_t time,
                         bool (*has_run)(void *context), void *context);

    /* For an id that is not the kernel's, and has only this name. Its samples are then is_named. */
    void (*name_for_good)(struct event_sink *sink, struct sampled_jvm *jvm, pid_t id, const char *name,
                          uint64_t time);

    /* These store a copy in the current recording. The addresses of a late thread's chain must be of that
     * recording, and come from a sample or from end_walk. */
    void (*take_pause)(struct event_sink *sink, const struct jvm_pause *pause);
    void (*take_reading)(struct event_sink *sink, const struct gauge_reading *reading);

    /* For a sample that is taken much later: names its thread now, which can change the thread's id and the
     * sample's time. The sample has its jvm, and is then is_named. */
    void (*name_thread)(struct event_sink *sink, struct raw_sample *sample);
};

/* What the kernel's sampling had to make do with. */
struct source_facts {
    bool by_perf, is_clock, has_frequency;
    struct error
        per_thread; /* why there is no clock for each CPU; its code is 0 if there is, or for another event */
    bool without_kernel;
    size_t threads_left_out;
    bool has_small_rings; /* since no more may be locked */
    size_t late_cpus;     /* they came online meanwhile, and were sampled from a moment later */
    bool has_missed_cpu;  /* one came online meanwhile, and could not be sampled, or not for all threads */
    uint64_t throttled;   /* how often the kernel paused an event that took too long */
};

/* What producers tell besides their samples. */
struct producer_report {
    char **notes; /* an stb array of what the user should know */
    struct source_facts source;
    bool lacks_kernel_stacks;        /* of waiting threads */
    uint64_t lost[EVENT_TYPE_COUNT]; /* samples; the kernel's are counted in the file */
    struct error refusal;            /* by the agent in a launched JVM; its code is 0 if there was none */
};

/* Each producer keeps a pointer to it. */
struct producer_setup {
    struct sampling sampling;
    enum process_scope scope;
    pid_t launched;
    struct event_sink *sink;
    struct producer_report *report;

    /* Called often while a start takes long. */
    void (*meanwhile)(struct event_sink *sink);
};

/* Any of the functions but produce and close may be NULL. */
struct producer {
    uint64_t interval;          /* produce is due this often, and when one of the descriptors is readable */
    struct pollfd *fds;         /* an stb array */
    uint64_t lag;               /* by how much a sample's time can lie before that of an earlier one */
    pid_t child;                /* a process that it waits for itself, or 0 */
    struct perf_header *header; /* only the kernel's has one, once it has started */

    /* For each JVM, before the start or after it. jvm lasts until it is removed. agent is -1, or the
     * connection of a launched JVM's agent that has got the type's agent_options, which it takes over. */
    int (*add_jvm)(struct producer *producer, struct sampled_jvm *jvm, int agent, struct error *err);
    void (*remove_jvm)(struct producer *producer, struct sampled_jvm *jvm);

    int (*start)(struct producer *producer, struct error *err);

    /* Returns 1 while there may be more, 0 once all has been passed on after stop or the target's end, or a
     * failure, which also is the end. */
    int (*produce)(struct producer *producer, uint64_t now, struct error *err);

    /* Gets each sample of the kernel's, once its stack is walked. */
    void (*observe)(struct producer *producer, const struct raw_sample *sample);

    /* Only the kernel's has it. At least how many renames of the thread it knows of, but has not passed on.
     */
    size_t (*unreported_renames)(struct producer *producer, pid_t tid);

    /* A segment ends. Passes on what it has held back, and forgets all invented addresses. */
    void (*flush)(struct producer *producer, uint64_t time);

    void (*stop)(struct producer *producer, uint64_t time);
    void (*close)(struct producer *producer);
};

struct producer_type {
    struct producer *(*create)(const struct producer_setup *setup);
    uint64_t default_rate, rate_max; /* for an event of our own that goes by time */
    uint64_t default_interval;       /* for one that goes by bytes */
    bool needs_code;                 /* its stacks hold addresses in the JVM's generated code */
    bool needs_walk;                 /* it cannot do with frame pointers */
    bool needs_clock;                /* it observes the kernel's samples of the CPU's time */
    bool avoids_jvmti;         /* alone, it has the code read from outside, although it loads the agent */
    enum event_type part_of;   /* another event of our own whose samples include this one's */
    enum event_type served_by; /* another one whose producer, if there is one, yields this event too */

    /* NULL unless it needs the agent. The caller frees the result. */
    char *(*agent_options)(const struct sampling *sampling);
};

/* NAME_producer is the type of the event NAME. */
#define DECLARE_PRODUCER(constant, name, unit) extern const struct producer_type name##_producer;
OWN_EVENTS(DECLARE_PRODUCER)
extern const struct producer_type kernel_producer;

/* As for event_type_attr. */
uint64_t producer_rate(const struct producer_type *type, const struct sampling *sampling);
