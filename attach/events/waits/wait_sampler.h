/* Divides the time of one JVM's threads into samples, without sending the JVM anything. The time that threads
 * wait comes from looks at /proc and at their stacks, the time that they run from the kernel's clock, and the
 * time that they wait for a CPU from the scheduler's counts. */
#pragma once

#include "attach/events/waits/waiting_stacks.h"
#include "attach/os/run_counts.h"
#include "attach/os/sample_clock.h"

/* All that the sampler asks of /proc and of the JVM. *fd is -1 at first, and the sampler closes it. */
struct wait_port {
    const struct sample_clock *clock;

    /* False if it is too early to list them again. *ids is an stb array, or NULL if their number is known. */
    bool (*list_threads)(struct wait_port *port, size_t known, pid_t **ids);

    /* As run_counts_read and run_counts_thread_rests. */
    bool (*read_counts)(struct wait_port *port, pid_t tid, int *fd, struct run_counts *counts);
    bool (*rests)(struct wait_port *port, pid_t tid, int *fd);

    /* As waiting_stacks_catch and waiting_stack_has_changed. */
    enum thread_activity (*catch_stack)(struct wait_port *port, pid_t tid, struct waiting_stack *stack);
    bool (*has_changed)(struct wait_port *port, const struct waiting_stack *stack);

    uint64_t (*queue_marker)(struct wait_port *port); /* the address of the frame WAITING_FOR_CPU */
    void (*take)(struct wait_port *port, struct raw_sample sample);
};

/* port must outlive the result. The threads of the first look count from since on. */
struct wait_sampler *wait_sampler_create(struct wait_port *port, uint64_t rate, bool only_locks,
                                         uint64_t since);

/* Looks at the threads that are due. Call it at that rate. */
void wait_sampler_look(struct wait_sampler *sampler);

/* By how much a sample's time can lie before that of an earlier one. */
uint64_t wait_sampler_lag(const struct wait_sampler *sampler);

/* For a sample of the clock, with its finished chain. */
void wait_sampler_take_running(struct wait_sampler *sampler, const struct raw_sample *sample);

/* Counts the waits that have not ended up to time, and frees sampler. */
void wait_sampler_finish(struct wait_sampler *sampler, uint64_t time);
