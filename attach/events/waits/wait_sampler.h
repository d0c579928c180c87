/* Looks at one JVM's threads, without sending the JVM anything, and keeps a ledger of each one's time. */
#pragma once

#include "attach/events/waits/ledger/thread_ledger.h"
#include "attach/events/waits/waiting_stacks.h"
#include "attach/os/sample_clock.h"

/* All that the sampler asks of /proc and of the JVM. */
struct wait_port {
    struct ledger_sink sink;
    const struct sample_clock *clock;
    struct thread_files files; /* for any thread, but for the tid */

    /* As threads_count and threads_ids. */
    size_t (*count_threads)(struct wait_port *port);
    pid_t *(*list_threads)(struct wait_port *port, size_t skipped);

    /* As thread_files_read_counts and thread_files_read_state. */
    bool (*read_counts)(struct thread_files *files, struct run_counts *counts);
    char (*read_state)(struct thread_files *files);

    /* As waiting_stacks_catch, wait_cause_has_changed and wait_causes_holder. */
    enum thread_activity (*catch_stack)(struct wait_port *port, struct waiting_stack *stack);
    bool (*has_changed)(struct wait_port *port, const struct wait_cause *cause);
    struct lock_holder (*find_holder)(struct wait_port *port, const struct wait_cause *cause);

    /* As cpu_quota_throttled_time. */
    uint64_t (*throttled_time)(struct wait_port *port, uint64_t now);
};

/* port and plan must outlive the result. The threads that exist by now count from since on. */
struct wait_sampler *wait_sampler_create(struct wait_port *port, struct look_plan *plan, uint64_t since);

/* Looks at the threads that are due, until the deadline. */
void wait_sampler_look(struct wait_sampler *sampler, uint64_t deadline);

struct thread_counts {
    size_t all, busy;
};
struct thread_counts wait_sampler_threads(const struct wait_sampler *sampler);

/* By how much a sample's time can lie before that of an earlier one. */
uint64_t wait_sampler_lag(const struct look_plan *plan);

/* For a sample of the clock, with its finished chain, that was taken on the thread tid. The sample's own
 * thread can be a virtual one on it. */
void wait_sampler_take_running(struct wait_sampler *sampler, pid_t tid, const struct raw_sample *sample);

/* Has a last look at each thread, writes its time up to time, and forgets all stacks. After the deadline,
 * unless that is 0, it walks no more stacks. */
void wait_sampler_settle(struct wait_sampler *sampler, uint64_t time, uint64_t deadline);

/* Only after that. */
void wait_sampler_free(struct wait_sampler *sampler);
