/* Takes a source's records, in order of time, into a perf.data. A sample's copy of the stack becomes an
 * ordinary call chain, and its native addresses go to the namer. */
#pragma once

#include "attach/perf/writer.h"
#include "attach/record/native_namer.h"
#include "attach/unwind/walk.h"

struct stack_rewriter {
    /* Hears of each sample, and gives the JVM that it is from, or NULL. */
    struct java_process *(*note_sample)(void *context, const struct perf_sample *sample);
    /* If not NULL, gets each walk of a JVM's sample as it has ended, and may walk it again with more. */
    enum walk_end (*complete_walk)(void *context, const struct perf_sample *sample, enum walk_end end);
    /* If not NULL, gets each sample with its finished chain, in place of the file. */
    void (*divert)(void *context, const struct perf_sample *sample);
    void *context;
    struct native_namer *namer; /* borrowed; may be NULL */

    uint64_t depth_limit; /* of a chain that the kernel makes, unless its event has its own */

    uint64_t samples, first_time, last_time; /* in the file at hand */
    uint64_t lost;                           /* likewise */
    uint64_t throttled;                      /* times that the kernel paused an event that took too long */
    uint64_t precise;                        /* samples that could not be walked for that reason */

    struct perf_header *header, *file_header; /* the same, except for a made event */
    struct perf_writer writer;
    struct native_code native;
    struct walk walk;
    uint64_t record[PERF_RECORD_SIZE_MAX / 8];
};

/* header holds the events, and must outlive the result. */
struct stack_rewriter *stack_rewriter_create(struct perf_header *header);
void stack_rewriter_free(struct stack_rewriter *rewriter);

/* Takes over file. If that is a negative errno, nothing is kept. */
void stack_rewriter_begin_file(struct stack_rewriter *rewriter, int file);

/* size includes any bytes that trail the record. */
void stack_rewriter_take(struct stack_rewriter *rewriter, const struct perf_event_header *record,
                         size_t size);

/* For a sample that is finished already. */
void stack_rewriter_write_sample(struct stack_rewriter *rewriter, const struct perf_event_header *record,
                                 uint64_t time);

/* For a walk that was made in rewriter->walk: has its frames named, and returns the invented address of the
 * root that says why it ends early, or 0. */
uint64_t stack_rewriter_name_walk(struct stack_rewriter *rewriter, enum walk_end end);

/* Has all that was taken so far reach the files. */
void stack_rewriter_flush(struct stack_rewriter *rewriter);

/* Returns the first failure to write. */
int stack_rewriter_end_file(struct stack_rewriter *rewriter);
