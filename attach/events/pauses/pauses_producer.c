#include "attach/events/pauses/pauses_producer.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/pauses/pause_watch.h"
#include "attach/os/sample_clock.h"

/* The trial takes about a millisecond, but may have to wait for a CPU. */
#define TRIAL_TIME_MAX (5 * SECOND)

struct pauses {
    struct producer producer;
    const struct producer_setup *setup;
    struct {
        struct sampled_jvm *key;
        struct pause_watch *value;
    } * watches;
    struct breakpoint_trial trial;
    uint64_t end; /* 0 until the recording stops */
};

static int add_jvm(struct producer *producer, struct sampled_jvm *jvm, int agent, struct error *err)
{
    (void)agent, (void)err;
    struct pauses *pauses = (struct pauses *)producer;
    struct pause_watch *watch = pause_watch_create(pauses->setup, jvm, &pauses->trial.verdict);
    hmput(pauses->watches, jvm, watch);
    return 0;
}

static void remove_jvm(struct producer *producer, struct sampled_jvm *jvm)
{
    struct pauses *pauses = (struct pauses *)producer;
    struct pause_watch *watch = hmget(pauses->watches, jvm);
    if (!watch)
        return;
    pause_watch_end(watch, sample_clock_now());
    pause_watch_free(watch);
    (void)hmdel(pauses->watches, jvm);
}

static int produce(struct producer *producer, uint64_t now, struct error *err)
{
    (void)err;
    struct pauses *pauses = (struct pauses *)producer;
    breakpoint_trial_poll(&pauses->trial, now);
    for (size_t i = 0; i < hmlenu(pauses->watches); i++)
        if (pauses->end)
            pause_watch_end(pauses->watches[i].value, pauses->end);
        else
            pause_watch_round(pauses->watches[i].value, now);
    return !pauses->end;
}

static void observe(struct producer *producer, const struct raw_sample *sample)
{
    struct pause_watch *watch = hmget(((struct pauses *)producer)->watches, sample->jvm);
    if (watch)
        pause_watch_observe(watch, sample);
}

static void flush(struct producer *producer, uint64_t time)
{
    (void)time;
    struct pauses *pauses = (struct pauses *)producer;
    for (size_t i = 0; i < hmlenu(pauses->watches); i++)
        pause_watch_flush(pauses->watches[i].value);
}

static void stop(struct producer *producer, uint64_t time)
{
    ((struct pauses *)producer)->end = time;
}

static void close_producer(struct producer *producer)
{
    struct pauses *pauses = (struct pauses *)producer;
    breakpoint_trial_end(&pauses->trial);
    hmfree(pauses->watches);
    free(producer);
}

static struct producer *create(const struct producer_setup *setup)
{
    struct pauses *pauses = must_calloc(1, sizeof(*pauses));
    pauses->setup = setup;
    breakpoint_trial_start(&pauses->trial, breakpoint_trial_hit_each, sample_clock_now() + TRIAL_TIME_MAX);
    pauses->producer = (struct producer){ .add_jvm = add_jvm,
                                          .remove_jvm = remove_jvm,
                                          .produce = produce,
                                          .observe = observe,
                                          .flush = flush,
                                          .stop = stop,
                                          .close = close_producer };
    return &pauses->producer;
}

const struct producer_type pauses_producer = { .create = create };
