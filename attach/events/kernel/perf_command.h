/* Runs `perf record` on one process and its descendants, into a file in memory. Its pipe mode would be
 * simpler, but fails from some 8,000 pairs of a thread and a CPU. perf ends by itself if we are killed. */
#pragma once

#include "attach/events/kernel/source.h"

/* The most that may wait in that file. perf fails rather than write more. */
#define BACKLOG_MAX ((uint64_t)256 << 20)

struct perf_command {
    struct process *targets; /* an stb array */
    pid_t pid;               /* 0 once it has been waited for */
    int status;
    int output, leash, log;
};

/* Returns once perf's events are on, and its file has its header. Call perf_command_close in any case. */
int perf_command_start(struct perf_command *perf, const struct source_setup *setup,
                       struct source_facts *facts, struct error *err);

/* Frees the file up to this position, and lets perf write BACKLOG_MAX beyond it. The header ends at start. */
void perf_command_release(const struct perf_command *perf, uint64_t start, uint64_t position);

/* Asks perf to finish. */
void perf_command_stop(struct perf_command *perf);
bool perf_command_has_ended(struct perf_command *perf);

/* Kills perf if it is still running. */
void perf_command_close(struct perf_command *perf);

/* Whether options, which ends in NULL, has this long one, or an abbreviation with at least shortest bytes. */
bool perf_has_option(char *const *options, const char *name, size_t shortest);
