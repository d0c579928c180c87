/* Looks at a random sample of one JVM's unmounted virtual threads, as often as the budget allows. */
#pragma once

#include "attach/events/waits/ledger/look_plan.h"
#include "attach/events/waits/ledger/unmounted_ledger.h"
#include "attach/os/sample_clock.h"

/* All that the sampler asks of the JVM and of the kernel. */
struct unmounted_port {
    const struct sample_clock *clock;
    uint64_t (*cpu_time)(void); /* of the recorder's thread */

    /* Adds about this many threads to look, or all if there are no more. False if the heap cannot be read. */
    bool (*look)(void *context, size_t count, struct unmounted_look *look);
    void *context;
};

struct unmounted_sampler {
    struct unmounted_port port;
    struct look_plan *plan;
    struct unmounted_ledger ledger;
    uint64_t due;
    uint64_t cost; /* of the last look */
};

/* plan and sink must outlive sampler. The threads count from since on. */
void unmounted_sampler_init(struct unmounted_sampler *sampler, struct unmounted_port port,
                            struct look_plan *plan, struct ledger_sink *sink, uint64_t since);

/* Has a look, if one is due. */
void unmounted_sampler_look(struct unmounted_sampler *sampler);

/* Has a last look, writes all up to time, and forgets all stacks. */
void unmounted_sampler_settle(struct unmounted_sampler *sampler, uint64_t time);

void unmounted_sampler_free(struct unmounted_sampler *sampler);
