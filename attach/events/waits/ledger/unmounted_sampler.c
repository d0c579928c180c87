#include "attach/events/waits/ledger/unmounted_sampler.h"

#include <sys/param.h>

void unmounted_sampler_init(struct unmounted_sampler *sampler, struct unmounted_port port,
                            struct look_plan *plan, struct ledger_sink *sink, uint64_t since)
{
    *sampler = (struct unmounted_sampler){ port, plan, { { sink, .start = since, .now = since } }, since };
}

/* The time of a look that fails goes to the next one. */
static bool look_once(struct unmounted_sampler *sampler, uint64_t time)
{
    struct unmounted_look look = { 0 };
    bool is_read = sampler->port.look(sampler->port.context, look_plan_sample_size(sampler->plan), &look);
    if (is_read)
        unmounted_ledger_add_look(&sampler->ledger, &look, time);
    unmounted_look_free(&look);
    return is_read;
}

/* A look that meets new code is dear only once, so the cheaper of the last two sets the pace. A look that a
 * pause has spoiled is made again as soon as it is paid for. */
void unmounted_sampler_look(struct unmounted_sampler *sampler)
{
    uint64_t now = sampler->port.clock->now();
    if (now < sampler->due)
        return;
    uint64_t before = sampler->port.cpu_time();
    bool is_read = look_once(sampler, now);
    uint64_t cost = sampler->port.cpu_time() - before;
    sampler->due = now + look_plan_sample_pause(sampler->plan, MIN(cost, sampler->cost), !is_read);
    if (is_read)
        sampler->cost = cost;
}

void unmounted_sampler_settle(struct unmounted_sampler *sampler, uint64_t time)
{
    if (time > sampler->ledger.output.now)
        look_once(sampler, time);
    unmounted_ledger_settle(&sampler->ledger, time);
}

void unmounted_sampler_free(struct unmounted_sampler *sampler)
{
    unmounted_ledger_free(&sampler->ledger);
}
