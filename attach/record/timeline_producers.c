#include "attach/record/timeline_producers.h"

#include "attach/base/collections.h"
#include "attach/events/gauges/gauges_producer.h"
#include "attach/events/pauses/pauses_producer.h"

static const struct timeline_type {
    const char *name; /* of what it produces */
    const struct producer_type *type;
} types[] = {
    { "pauses", &pauses_producer },
    { "gauges", &gauges_producer },
};

struct timeline_producer {
    const char *name;
    struct producer *producer;
    uint64_t due;
    bool has_ended;
};

#define FOR_EACH_TIMELINE_PRODUCER(set, each)                                                                \
    for (struct timeline_producer * (each) = (set)->running;                                                 \
         (each) && (each) < (set)->running + arrlen((set)->running); (each)++)

void timeline_producers_create(struct timeline_producers *set, const struct producer_setup *setup)
{
    set->report = setup->report;
    for (const struct timeline_type *row = types; row < types + COUNT_OF(types); row++)
        arrput(set->running, ((struct timeline_producer){ row->name, row->type->create(setup) }));
}

void timeline_producers_close(struct timeline_producers *set)
{
    FOR_EACH_TIMELINE_PRODUCER (set, each)
        each->producer->close(each->producer);
    arrfree(set->running);
}

void timeline_producers_add_jvm(struct timeline_producers *set, struct sampled_jvm *jvm)
{
    struct error ignored;
    FOR_EACH_TIMELINE_PRODUCER (set, each)
        if (each->producer->add_jvm)
            each->producer->add_jvm(each->producer, jvm, -1, &ignored);
}

void timeline_producers_remove_jvm(struct timeline_producers *set, struct sampled_jvm *jvm)
{
    FOR_EACH_TIMELINE_PRODUCER (set, each)
        if (each->producer->remove_jvm)
            each->producer->remove_jvm(each->producer, jvm);
}

static void give_up(struct timeline_producers *set, struct timeline_producer *failed, const struct error *err)
{
    failed->has_ended = true;
    arrput(set->report->notes, must_format("going on without %s: %s", failed->name, ERROR_SENTENCE(err)));
}

void timeline_producers_start(struct timeline_producers *set)
{
    struct error err;
    FOR_EACH_TIMELINE_PRODUCER (set, each)
        if (each->producer->start && each->producer->start(each->producer, &err) < 0)
            give_up(set, each, &err);
}

void timeline_producers_observe(struct timeline_producers *set, const struct raw_sample *sample)
{
    FOR_EACH_TIMELINE_PRODUCER (set, each)
        if (!each->has_ended && each->producer->observe)
            each->producer->observe(each->producer, sample);
}

void timeline_producers_flush(struct timeline_producers *set, uint64_t time)
{
    FOR_EACH_TIMELINE_PRODUCER (set, each)
        if (!each->has_ended && each->producer->flush)
            each->producer->flush(each->producer, time);
}

void timeline_producers_stop(struct timeline_producers *set, uint64_t time)
{
    set->is_stopped = true;
    FOR_EACH_TIMELINE_PRODUCER (set, each)
        if (!each->has_ended && each->producer->stop)
            each->producer->stop(each->producer, time);
}

void timeline_producers_produce(struct timeline_producers *set, uint64_t now)
{
    struct error err;
    FOR_EACH_TIMELINE_PRODUCER (set, each) {
        if (each->has_ended || (now < each->due && !set->is_stopped))
            continue;
        int rc = each->producer->produce(each->producer, now, &err);
        each->due = now + each->producer->interval;
        each->has_ended = rc == 0;
        if (rc < 0)
            give_up(set, each, &err);
    }
}
