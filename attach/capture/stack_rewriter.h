/* Turns perf's stream of samples with stack copies into a perf.data of ordinary call chains. */
#pragma once

#include "attach/perf/reader.h"
#include "attach/perf/writer.h"
#include "attach/unwind/walk.h"

struct stack_rewriter {
    struct perf_reader reader;
    struct perf_writer writer;
    struct native_code native;
    struct walk walk;
    uint64_t record[PERF_RECORD_SIZE_MAX / 8];

    /* The JVM with this pid, or NULL. */
    struct java_process *(*find_java)(void *context, pid_t pid);
    void *context;
};

/* Takes over both descriptors. */
struct stack_rewriter *stack_rewriter_create(int stream, int file);

/* Rewrites the whole records that have arrived in reader.in. */
void stack_rewriter_run(struct stack_rewriter *rewriter);

/* Completes the file and frees rewriter. Returns the first failure to write. */
int stack_rewriter_finish(struct stack_rewriter *rewriter);
