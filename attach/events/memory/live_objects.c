#include "attach/events/memory/live_objects.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* The user is told of a standard error above this part of the total. */
#define NOTABLE_ERROR 0.1

/* With more than this part of the time untried, the user is told how to have it tried. */
#define NOTABLE_TIME 0.2

#define MEGABYTE 1e6

struct live_sums {
    double survived, variance;
    double only_young; /* of those, the bytes that no collection of the old generation has tried */
    double too_young, passed_over;
    size_t samples;
};

static bool is_valid(const struct wire_live *told)
{
    return told->factor >= 1 && told->factor <= (double)LIVE_WEIGHT_MAX && told->fate <= FATE_DROPPED;
}

int live_objects_add(struct live_objects *live, const struct wire_allocation *allocation,
                     struct raw_sample sample)
{
    const struct wire_live *told = &allocation->live;
    if (!is_valid(told) || hmlenu(live->objects) >= LIVE_OBJECTS_MAX)
        return -EPROTO;
    double weight = MIN((double)sample.weight * told->factor, (double)LIVE_WEIGHT_MAX);
    hmputs(live->objects,
           ((struct tracked_object){ told->id, allocation->size, sample.time, weight, told->factor }));
    live->first_time = live->last_time ? MIN(live->first_time, sample.time) : sample.time;
    live->last_time = MAX(live->last_time, sample.time);
    sample.event = EVENT_LIVE;
    sample.weight = (uint64_t)weight;
    held_samples_add(&live->held, told->id, sample);
    return 0;
}

static void take_fate(struct live_objects *live, const struct wire_live *told)
{
    struct tracked_object *object = hmgetp_null(live->objects, told->id);
    if (!object)
        return;
    if (told->fate != FATE_UNTRIED && told->fate != FATE_DROPPED)
        live->tried_until = MAX(live->tried_until, object->time);
    if (told->fate >= FATE_COLLECTED) {
        held_samples_drop(&live->held, told->id);
        (void)hmdel(live->objects, told->id);
        return;
    }
    held_samples_scale(&live->held, told->id, told->factor / object->factor);
    object->weight *= told->factor / object->factor;
    object->factor = told->factor;
    object->fate = (enum live_fate)told->fate;
}

int live_objects_take_fates(struct live_objects *live, const struct wire_head *record)
{
    const struct wire_live *changes = (const struct wire_live *)(record + 1);
    if (record->size % sizeof(*changes) != 0)
        return -EPROTO;
    for (size_t i = 0; i < record->size / sizeof(*changes); i++) {
        if (!is_valid(&changes[i]))
            return -EPROTO;
        take_fate(live, &changes[i]);
    }
    return 0;
}

/* A sample that was taken with the chance size / weight adds weight * (weight - size) to the variance. */
static struct live_sums drop_untried(struct live_objects *live)
{
    struct live_sums sums = { 0 };
    for (size_t i = 0; i < hmlenu(live->objects); i++) {
        const struct tracked_object *object = &live->objects[i];
        if (object->fate == FATE_UNTRIED) {
            *(object->time > live->tried_until ? &sums.too_young : &sums.passed_over) += object->weight;
            held_samples_drop(&live->held, object->key);
            continue;
        }
        sums.samples++;
        sums.survived += object->weight;
        sums.variance += object->weight * MAX(object->weight - (double)object->size, 0);
        sums.only_young += object->fate == FATE_SURVIVED_YOUNG ? object->weight : 0;
    }
    return sums;
}

static void explain(const struct live_objects *live, struct live_sums sums, pid_t pid, char ***notes)
{
    const char *remedy = TEXT("record for longer, or run `jcmd %d GC.run` meanwhile, which pauses it", pid);
    if (!live->tried_until) {
        arrput(*notes,
               must_format("JVM %d had no collection that could have freed the %.1f MB that it allocated, "
                           "so -e live cannot tell what is garbage; %s",
                           pid, sums.too_young / MEGABYTE, remedy));
        return;
    }
    double untried_time = (double)(live->last_time - live->tried_until);
    bool is_long = untried_time > NOTABLE_TIME * (double)(live->last_time - live->first_time);
    if (sums.too_young >= MEGABYTE / 10)
        arrput(*notes, must_format("-e live leaves out %.1f MB from the last %.1f s of JVM %d, which are too "
                                   "young to judge: no collection has run since%s",
                                   sums.too_young / MEGABYTE, untried_time / SECOND, pid,
                                   is_long ? TEXT("; %s", remedy) : ""));
    if (sums.passed_over > MAX(sums.survived / 100, MEGABYTE))
        arrput(*notes, must_format("-e live leaves out %.1f MB in JVM %d, such as huge arrays, that no "
                                   "collection so far could have freed; %s",
                                   sums.passed_over / MEGABYTE, pid, remedy));
    if (sums.only_young > sums.survived / 2)
        arrput(*notes,
               must_format("%.0f%% of the live bytes of JVM %d have met only young collections, so any "
                           "that died after their promotion still count",
                           100 * sums.only_young / sums.survived, pid));
    if (sqrt(sums.variance) > NOTABLE_ERROR * sums.survived)
        arrput(*notes, must_format("the live bytes of JVM %d rest on %zu sample%s, with a standard error of "
                                   "%.0f%%; record for longer, or give a smaller --interval",
                                   pid, sums.samples, sums.samples == 1 ? "" : "s",
                                   100 * sqrt(sums.variance) / sums.survived));
}

void live_objects_finish(struct live_objects *live, pid_t pid, char ***notes)
{
    if (live->last_time)
        explain(live, drop_untried(live), pid, notes);
    if (live->too_large)
        arrput(*notes,
               must_format(
                   "-e live leaves out %zu object%s of JVM %d larger than a twentieth of its heap, since to "
                   "watch one would keep young collections from freeing it; -e alloc shows who makes them",
                   live->too_large, live->too_large == 1 ? "" : "s", pid));
    held_samples_store(&live->held);
    live_objects_free(live);
}

void live_objects_free(struct live_objects *live)
{
    held_samples_free(&live->held);
    hmfree(live->objects);
    live->last_time = live->tried_until = 0;
    live->too_large = 0;
}
