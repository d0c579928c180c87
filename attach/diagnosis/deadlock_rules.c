/* Circles of threads that waited for each other's locks at the same time, and went on doing so. */
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/diagnosis/phrases.h"
#include "attach/diagnosis/suspicion.h"

#define LASTING (2 * SECOND)
#define CIRCLE_MAX 64
#define NAMED_MEMBERS_MAX 4

static const struct seen_thread *holder_of(const struct evidence *evidence, const struct seen_thread *thread)
{
    struct seen_thread *threads = evidence->threads;
    return thread->longest_edge.holder ? hmgetp_null(threads, thread->longest_edge.holder) : NULL;
}

/* The size of the circle that first has the lowest id in, or 0. Narrows span to when all of it was seen. */
static size_t circle_size(const struct evidence *evidence, const struct seen_thread *first, uint64_t *from,
                          uint64_t *to)
{
    const struct seen_thread *thread = first;
    for (size_t size = 1; size <= CIRCLE_MAX; size++) {
        *from = MAX(*from, thread->longest_edge.from);
        *to = MIN(*to, thread->longest_edge.to);
        thread = holder_of(evidence, thread);
        if (!thread || thread->key < first->key || *to < *from + LASTING)
            return 0;
        if (thread == first)
            return size > 1 ? size : 0;
    }
    return 0;
}

static void report(const struct evidence *evidence, const struct seen_thread *first, size_t size,
                   struct window window, struct suspicion **suspicions)
{
    const struct place *place = &first->longest_edge.spot->key.place;
    const struct seen_thread *holder = holder_of(evidence, first), *thread = first;
    struct suspicion suspicion = {
        { FINDING_DEADLOCK, .lost_ms = (double)size * bins_ms(&evidence->bins, window), first->pool->name,
          place->method, place->own, holder->name, holder->longest_edge.spot->key.place.own,
          .view = { EVENT_LOCK, .frame = place->own } },
        window,
        .activity = ACTIVITY_LOCK,
        .weight = 1,
        .blocker = place->own
    };
    struct finding *finding = &suspicion.finding;
    phrase_add(&finding->headline, "%zu threads are deadlocked", size);
    for (size_t i = 0; i < size && i < NAMED_MEMBERS_MAX; i++, thread = holder) {
        place = &thread->longest_edge.spot->key.place;
        holder = holder_of(evidence, thread);
        phrase_add(&finding->detail, "%s\"%s\" waits", i ? "; " : "", thread->name);
        if (place->own)
            phrase_add(&finding->detail, " in %s", place->own);
        phrase_add(&finding->detail, " for the %s of \"%s\"", place->lock_class ? place->lock_class : "lock",
                   holder->name);
    }
    arrput(suspicion.spells, window);
    arrput(*suspicions, suspicion);
}

void suspect_deadlocks(const struct evidence *evidence, struct suspicion **suspicions)
{
    const struct bins *bins = &evidence->bins;
    for (size_t i = 0; i < hmlenu(evidence->threads); i++) {
        uint64_t from = 0, to = UINT64_MAX;
        size_t size = circle_size(evidence, &evidence->threads[i], &from, &to);
        if (size)
            report(evidence, &evidence->threads[i], size,
                   (struct window){ bins_find(bins, from), bins_find(bins, to) + 1 }, suspicions);
    }
}
