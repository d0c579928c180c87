/* The CPU quotas of a process's cgroups, and for how long they have kept it from running. */
#pragma once

#include "attach/os/process.h"

/* Times are in nanoseconds. */
struct throttling {
    uint64_t periods;     /* in which the quota ran out */
    uint64_t time;        /* the sum over the CPUs on which it did */
    uint64_t all_periods; /* in which the cgroup ran */
};

struct cpu_limit {
    uint64_t quota, period;
    int stat_fd;
    struct throttling counted;
};

/* Set the first member, and the second to search less often than every five seconds, and leave the rest zero.
 */
struct cpu_quota {
    const struct process *process;
    uint64_t search_interval;
    struct cpu_limit *limits; /* an stb array: those of its cgroup and the ones above */
    uint64_t next_search;
    uint64_t throttled;
};

/* For how long the process has been held up since the first call. It notices a new quota within seconds. */
uint64_t cpu_quota_throttled_time(struct cpu_quota *quota, uint64_t now);

/* Since the last call, of the limit that stalled the process the longest, or else of the tightest. */
struct quota_use {
    bool is_known; /* there was a limit at the last call */
    uint64_t periods, throttled_periods, stalled_time;
};

/* For a caller that does not use cpu_quota_throttled_time. The first call finds the limits. */
struct quota_use cpu_quota_take_use(struct cpu_quota *quota, uint64_t now);

/* NULL if there is no limit. */
const struct cpu_limit *cpu_quota_tightest(const struct cpu_quota *quota);

/* In thousandths of a CPU. */
uint64_t cpu_limit_millicpus(const struct cpu_limit *limit);

void cpu_quota_free(struct cpu_quota *quota);

/* From a cpu.stat of either version. */
struct throttling cpu_quota_parse_stat(const char *text);

/* The length of the stretches in which the cgroup could not run, given its counts for some time. */
uint64_t cpu_quota_stalled_time(const struct cpu_limit *limit, struct throttling counts);
