/* Runs `perf record` on one process and its descendants. perf ends by itself if we are killed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "attach/base/error.h"

#define STACK_COPY_MAX 65528

enum stack_mode { STACKS_AUTO, STACKS_FP, STACKS_COPY, STACKS_NONE };

struct sampling {
    const char *event, *frequency; /* NULL for the default */
    enum stack_mode stacks;
    uint64_t stack_size;
    bool user_only;            /* no kernel frames in the stacks */
    char *const *perf_options; /* ends in NULL */
};

struct perf_record {
    pid_t pid; /* 0 once it has been waited for */
    int status;
    int ready;  /* readable once sampling has begun, or perf has failed */
    int stream; /* with STACKS_COPY, perf's data; the caller takes it over */
    int leash, log;
};

/* Without STACKS_COPY, perf writes to path. Call perf_record_close in any case. */
int perf_record_start(struct perf_record *perf, const struct sampling *sampling, pid_t target,
                      const char *path, struct error *err);

/* Asks perf to finish. */
void perf_record_stop(struct perf_record *perf);
bool perf_record_has_ended(struct perf_record *perf);

/* Puts what perf complained of into err, and returns -EACCES, -EAGAIN or -EIO. */
int perf_record_explain(const struct perf_record *perf, struct error *err);

/* Kills perf if it is still running. */
void perf_record_close(struct perf_record *perf);
