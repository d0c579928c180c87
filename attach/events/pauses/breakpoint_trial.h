/* Tries breakpoints on a child of ours before any is set on a JVM. Under a hypervisor or sandbox that gets
 * the debug registers wrong, a hit can bring a SIGTRAP, which would kill a JVM, or can recur without end. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct trial_verdict {
    /* 0 if each hit counted once and no signal came, and else -EPROTO. -EINPROGRESS until that is known, and
     * -ETIMEDOUT if it never was. Other codes are those of breakpoints_open and of starting a child. */
    int code;
    uint64_t hit_cost; /* in nanoseconds of the thread's CPU time */
};

struct breakpoint_trial {
    struct trial_verdict verdict;
    pid_t child;
    int answer;
    uint64_t deadline;
};

/* Hits each of the trial's breakpoints once. */
void breakpoint_trial_hit_each(void);

/* Neither of these waits for the trial. The child calls hit_each, which only tests choose differently. */
void breakpoint_trial_start(struct breakpoint_trial *trial, void (*hit_each)(void), uint64_t deadline);
void breakpoint_trial_poll(struct breakpoint_trial *trial, uint64_t now);

void breakpoint_trial_end(struct breakpoint_trial *trial);
