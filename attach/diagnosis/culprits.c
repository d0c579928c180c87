#include "attach/diagnosis/culprits.h"

#include "attach/base/collections.h"

struct best {
    const struct spot *spot;
    double score;
};

static void consider(struct best *best, const struct spot *spot, double score)
{
    if (score > best->score)
        *best = (struct best){ spot, score };
}

static double ms_in(const struct spot *spot, struct window window)
{
    return time_series_sum(&spot->series, window).ms;
}

double spot_excess(const struct evidence *evidence, const struct spot *spot, struct window window)
{
    int inside = window.to - window.from, outside = evidence->bins.count - inside;
    double ms = ms_in(spot, window);
    return 5 * outside >= evidence->bins.count ? ms - (spot->total - ms) * inside / outside : ms;
}

const struct spot *heaviest_spot(struct spot *const *spots, size_t count, struct window window)
{
    struct best best = { 0 };
    for (size_t i = 0; i < count; i++)
        consider(&best, spots[i], ms_in(spots[i], window));
    return best.spot;
}

const struct spot *hottest_spot(const struct pool *pool, struct window window)
{
    struct best best = { 0 };
    for (size_t i = 0; i < arrlenu(pool->spots); i++)
        if (pool->spots[i]->key.place.activity == ACTIVITY_RUNNING && pool->spots[i]->key.place.method)
            consider(&best, pool->spots[i], ms_in(pool->spots[i], window));
    return best.spot;
}

const struct spot *main_holder(struct spot *const *spots, size_t count, struct window window)
{
    struct best any = { 0 }, with_stack = { 0 };
    struct spot **holders = NULL;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < arrlenu(spots[i]->holders); j++)
            arrput(holders, spots[i]->holders[j]);
    for (size_t i = 0; i < arrlenu(holders); i++)
        consider(&any, holders[i], ms_in(holders[i], window));
    /* A holder that runs is often seen without its stack. */
    for (size_t i = 0; any.spot && i < arrlenu(holders); i++)
        if (holders[i]->key.pool == any.spot->key.pool && holders[i]->key.place.method)
            consider(&with_stack, holders[i], ms_in(holders[i], window));
    arrfree(holders);
    return with_stack.spot ? with_stack.spot : any.spot;
}

static bool has_method(const struct pool *pool, const char *method)
{
    for (size_t i = 0; i < arrlenu(pool->spots); i++)
        if (pool->spots[i]->key.place.method == method &&
            activity_is_wait(pool->spots[i]->key.place.activity))
            return true;
    return false;
}

static bool is_work(const struct spot *spot)
{
    enum activity activity = spot->key.place.activity;
    return spot->key.place.method && activity < ACTIVITY_REST && !activity_is_held_back(activity);
}

/* A lock without a known holder is held by whoever is within the method that takes it. A result comes from an
 * executor's task. A permit is held by the waiter's own pool, or by a thread that waits in the same methods,
 * such as a database's driver. */
static bool can_block(const struct spot *spot, const struct spot *waiter)
{
    const struct place *place = &spot->key.place, *waiting = &waiter->key.place;
    bool is_same_pool = spot->key.pool == waiter->key.pool;
    if (!is_work(spot) || (place->activity == waiting->activity && place->own == waiting->own))
        return false;
    if (waiting->activity == ACTIVITY_LOCK)
        return place->own == waiting->own || place->caller == waiting->own;
    if (waiting->activity == ACTIVITY_RESULT)
        return !is_same_pool && place->duty == DUTY_TASK;
    return is_same_pool || has_method(waiter->key.pool, place->method);
}

const struct spot *likely_blocker(const struct evidence *evidence, const struct spot *waiter,
                                  struct window window)
{
    /* At least half a thread was at it, beyond its usual level. */
    struct best best = { NULL, bins_ms(&evidence->bins, window) / 2 };
    for (size_t i = 0; i < arrlenu(evidence->spots); i++) {
        const struct spot *spot = evidence->spots[i];
        if (spot->total <= best.score || !can_block(spot, waiter))
            continue;
        /* Outside a pool that is known to do the work, an endless read of a socket proves nothing. */
        bool may_be_idle = spot->key.pool != waiter->key.pool && !spot->task_has_ended &&
                           spot->key.place.activity == ACTIVITY_NETWORK &&
                           spot->key.pool->threads > waiter->key.pool->threads / 2;
        if (!may_be_idle)
            consider(&best, spot, spot_excess(evidence, spot, window));
    }
    return best.spot;
}

const struct spot *main_pinning(const struct evidence *evidence, struct window window, double *ms)
{
    struct best best = { 0 };
    *ms = 0;
    for (size_t i = 0; i < arrlenu(evidence->spots); i++) {
        const struct spot *spot = evidence->spots[i];
        if (!spot->key.place.pinned_by || spot->key.place.activity >= ACTIVITY_COUNT)
            continue;
        *ms += ms_in(spot, window);
        consider(&best, spot, ms_in(spot, window));
    }
    return best.spot;
}

const struct spot *caller_of_system_gc(const struct evidence *evidence, struct window window)
{
    struct best best = { 0 };
    for (size_t i = 0; i < arrlenu(evidence->spots); i++)
        if (evidence->spots[i]->key.place.collects)
            consider(&best, evidence->spots[i], ms_in(evidence->spots[i], window));
    return best.spot;
}

const char *method_to_blame(const struct evidence *evidence, const struct spot *spot)
{
    const struct place *place = &spot->key.place;
    if ((spot->key.state != STATE_OTHER_WAIT && spot->key.state != STATE_NETWORK) || !place->caller ||
        place->method != place->own)
        return place->own;
    for (size_t i = 0; i < arrlenu(evidence->spots); i++) {
        const struct spot_key *other = &evidence->spots[i]->key;
        if (other->state == spot->key.state && other->place.own == place->own &&
            other->place.caller != place->caller)
            return place->caller;
    }
    return place->own;
}
