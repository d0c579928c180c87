/* The two ways to the kernel's samples: our own events in its rings, or `perf record`. A source gives perf's
 * records, in order of time. */
#pragma once

#include "attach/events/producer.h"

struct source_setup {
    const struct sampling *sampling;
    enum process_scope scope;
    const pid_t *pids;
    size_t count;
    void (*meanwhile)(struct event_sink *sink); /* as in producer_setup */
    struct event_sink *sink;
};

/* size includes any bytes that trail the record. */
typedef void source_record_handler(void *context, const struct perf_event_header *record, size_t size);

/* The members are those of a producer, where it has them. */
struct source {
    struct perf_header *header;
    struct source_facts facts;
    uint64_t interval;
    struct pollfd *fds;
    pid_t child;

    /* A source that can remove processes passes on nothing newer than now. */
    int (*pass_on)(struct source *source, uint64_t now, source_record_handler *take, void *context,
                   struct error *err);
    void (*stop)(struct source *source, uint64_t time);
    void (*close)(struct source *source);

    /* NULL if the kernel reports every name. While a sample is passed on: the name that its thread had. */
    bool (*sampled_name)(struct source *source, pid_t tid, bool is_first, char name[16]);

    /* NULL if the source never holds a rename back. */
    size_t (*unreported_renames)(struct source *source, pid_t tid);

    /* NULL if the source cannot make late copies. It may be called while a record is passed on. */
    void (*want_late_copies)(struct source *source, bool wanted);
    struct late_readers *late_readers; /* NULL while it makes none */

    /* For PROCESS_SET; NULL if the source has no use for them. Removing drops the samples that still wait,
     * since the pid may be another process's by then. */
    int (*add)(struct source *source, pid_t pid, struct error *err);
    void (*remove)(struct source *source, pid_t pid, source_record_handler *take, void *context);
};

/* The default clock and a single counted event are read in the kernel's rings. All else takes `perf record`,
 * to which no process can be added. */
bool source_needs_perf(const struct sampling *sampling);

/* Both return once sampling has begun. counted is NULL for the clock. */
struct counted_event;
int ring_source_start(struct source **source, const struct source_setup *setup,
                      const struct counted_event *counted, struct error *err);
int perf_source_start(struct source **source, const struct source_setup *setup, struct error *err);
