/* Where a recording's samples come from. A source gives perf's records, in order of time. */
#pragma once

#include <poll.h>

#include "attach/os/process.h"
#include "attach/perf/header.h"
#include "attach/store/event_types.h"

#define STACK_COPY_MAX 65528

enum stack_mode { STACKS_AUTO, STACKS_FP, STACKS_COPY, STACKS_NONE };

struct sampling {
    const char *event;            /* NULL for the CPU's time */
    uint64_t frequency;           /* 0 for the default */
    enum stack_mode stacks;       /* not STACKS_AUTO, by the time that a source sees it */
    uint64_t stack_size;          /* a multiple of 8 */
    char *const *perf_options;    /* ends in NULL */
    enum event_type made;         /* with one, event is NULL */
    bool is_bare;                 /* such an event needs no samples from the kernel */
    uint64_t allocation_interval; /* in bytes; 0 for any other event */
    bool is_frugal;               /* it runs for days at a low rate, so memory and wake-ups count most */
};

struct source_setup {
    const struct sampling *sampling;
    const pid_t *pids;
    size_t count;
    bool is_launch; /* the one process has yet to run its program */
    bool is_crowd;  /* processes may be added and removed, and their children do not count */

    /* If not NULL, called often while the start takes long. */
    void (*meanwhile)(void *context);
    void *context;
};

/* What a source had to make do with. */
struct source_facts {
    bool by_perf;
    struct error
        per_thread; /* why there is no clock for each CPU; its code is 0 if there is, or for another event */
    bool without_kernel;
    size_t threads_left_out;
    bool has_small_rings; /* since no more may be locked */
    size_t late_cpus;     /* they came online meanwhile, and were sampled from a moment later */
    bool has_missed_cpu;  /* one came online meanwhile, and could not be sampled, or not for all threads */
};

/* size includes any bytes that trail the record. */
typedef void source_record_handler(void *context, const struct perf_event_header *record, size_t size);

struct source {
    struct perf_header *header;
    struct source_facts facts;
    uint64_t interval;  /* pass_on is due this often, and when one of the descriptors is readable */
    struct pollfd *fds; /* an stb array */
    pid_t child;        /* a process that the source waits for itself, or 0 */

    /* Returns 1 while there may be more, 0 once all has been passed on after stop or the target's end, or a
     * failure, which also is the end. A source that can remove processes passes on nothing newer than now. */
    int (*pass_on)(struct source *source, uint64_t now, source_record_handler *take, void *context,
                   struct error *err);
    void (*stop)(struct source *source);
    void (*close)(struct source *source);

    /* NULL if the kernel reports every name. While a sample is passed on: the name that its thread had. */
    bool (*sampled_name)(struct source *source, pid_t tid, bool is_first, char name[16]);

    /* NULL if the source cannot make late copies. It may be called while a record is passed on. */
    void (*want_late_copies)(struct source *source, bool wanted);
    struct late_readers *late_readers; /* NULL while it makes none */

    /* For a crowd; NULL if the source has no use for them. Removing drops the samples that still wait, since
     * the pid may be another process's by then. */
    int (*add)(struct source *source, pid_t pid, struct error *err);
    void (*remove)(struct source *source, pid_t pid, source_record_handler *take, void *context);
};

/* Returns once sampling has begun, with this thread's priority raised. The default clock and a single counted
 * event are read in the kernel's rings; all else comes from `perf record`. */
int source_start(struct source **source, const struct source_setup *setup, struct error *err);

/* Whether it would take `perf record`, to which no process can be added. */
bool source_needs_perf(const struct sampling *sampling);

/* For the sources. counted is NULL for the clock. */
struct counted_event;
int ring_source_start(struct source **source, const struct source_setup *setup,
                      const struct counted_event *counted, struct error *err);
int perf_source_start(struct source **source, const struct source_setup *setup, struct error *err);
void bare_source_start(struct source **source, const struct source_setup *setup);
