#include "attach/diagnosis/stalled_pools.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/diagnosis/phrases.h"

#define ENDING (2 * SECOND)
#define LONG_WAIT_MS 2000
#define STALLED_PART 0.95

/* A sleep ends by itself, and a wait for a lock is always judged. */
static bool may_be_stuck(const struct place *place)
{
    return place->duty == DUTY_TASK && place->own &&
           (place->activity == ACTIVITY_PERMIT || place->activity == ACTIVITY_NETWORK ||
            place->activity == ACTIVITY_RESULT);
}

/* Where most of the pool was stuck, or NULL if it did anything else in window. */
static const struct spot *stalled_spot(const struct pool *pool, struct window window)
{
    const struct spot *heaviest = NULL;
    double all = 0, stuck = 0, most = 0;
    for (size_t i = 0; i < arrlenu(pool->spots); i++) {
        const struct spot *spot = pool->spots[i];
        if (spot->key.place.activity >= ACTIVITY_COUNT)
            continue;
        const struct amount amount = time_series_sum(&spot->series, window);
        all += amount.ms;
        if (!may_be_stuck(&spot->key.place) || amount.proved < LONG_WAIT_MS * amount.ms)
            continue;
        stuck += amount.ms;
        if (amount.ms > most) {
            heaviest = spot;
            most = amount.ms;
        }
    }
    return stuck >= STALLED_PART * all ? heaviest : NULL;
}

static bool has_finding_at(const struct verdict *verdict, const struct pool *pool, uint64_t time)
{
    for (size_t i = 0; i < arrlenu(verdict->findings); i++)
        if (verdict->findings[i].pool == pool->name && verdict->findings[i].to > time)
            return true;
    return false;
}

void stalled_pools_note(const struct evidence *evidence, struct verdict *verdict)
{
    /* If a known server runs the requests, a hang shows in its own threads. A selection can hide the threads
     * that went on working. */
    if (evidence->serves_requests || evidence->is_partial)
        return;
    uint64_t ending = verdict->to - MIN(verdict->to, ENDING);
    const struct window window = { bins_find(&evidence->bins, ending), evidence->bins.count };
    for (size_t i = 0; i < hmlenu(evidence->pools); i++) {
        const struct pool *pool = evidence->pools[i].value;
        const struct spot *spot = pool->threads >= 2 ? stalled_spot(pool, window) : NULL;
        if (!spot || has_finding_at(verdict, pool, ending))
            continue;
        char *text = NULL;
        phrase_add(&text, "Whether %s hangs: at the end, all its threads were in long waits, mainly",
                   pool->name);
        phrase_add_place(&text, &spot->key.place);
        phrase_add(&text, ". Unless they wait there for work, run `perf-java threads %d`.", evidence->pid);
        arrput(verdict->unjudged, stack_reader_intern(evidence->names, text));
        free(text);
    }
}
