#include "attach/diagnosis/culprits.h"

#include <math.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

#define CORRELATION_MIN 0.35
#define LARGE_CORRELATION_MIN 0.15 /* for a pool that has a large part of the bytes */
#define LARGE_PART 0.15
#define ALLOCATED_PART_MIN 0.03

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

/* The time in window beyond what the spot has elsewhere, if there is enough time elsewhere to tell. */
static double excess_in(const struct evidence *evidence, const struct spot *spot, struct window window)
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
    for (size_t i = 0; i < hmlenu(evidence->spots); i++) {
        const struct spot *spot = evidence->spots[i].value;
        if (spot->total <= best.score || !can_block(spot, waiter))
            continue;
        /* Outside a pool that is known to do the work, an endless read of a socket proves nothing. */
        bool may_be_idle = spot->key.pool != waiter->key.pool && !spot->task_has_ended &&
                           spot->key.place.activity == ACTIVITY_NETWORK &&
                           spot->key.pool->threads > waiter->key.pool->threads / 2;
        if (!may_be_idle)
            consider(&best, spot, excess_in(evidence, spot, window));
    }
    return best.spot;
}

const struct spot *main_pinning(const struct evidence *evidence, struct window window, double *ms)
{
    struct best best = { 0 };
    *ms = 0;
    for (size_t i = 0; i < hmlenu(evidence->spots); i++) {
        const struct spot *spot = evidence->spots[i].value;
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
    for (size_t i = 0; i < hmlenu(evidence->spots); i++)
        if (evidence->spots[i].key.place.collects)
            consider(&best, evidence->spots[i].value, ms_in(evidence->spots[i].value, window));
    return best.spot;
}

const char *method_to_blame(const struct evidence *evidence, const struct spot *spot)
{
    const struct place *place = &spot->key.place;
    if ((spot->key.state != STATE_OTHER_WAIT && spot->key.state != STATE_NETWORK) || !place->caller ||
        place->method != place->own)
        return place->own;
    for (size_t i = 0; i < hmlenu(evidence->spots); i++) {
        const struct spot_key *other = &evidence->spots[i].key;
        if (other->state == spot->key.state && other->place.own == place->own &&
            other->place.caller != place->caller)
            return place->caller;
    }
    return place->own;
}

struct relation {
    double covariance, correlation;
};

static struct relation relate(const struct time_series *series, const double *paused, int count)
{
    double sum = 0, squares = 0, products = 0, paused_sum = 0, paused_squares = 0;
    for (int bin = 0; bin < count; bin++) {
        paused_sum += paused[bin];
        paused_squares += paused[bin] * paused[bin];
    }
    for (size_t i = 0; i < arrlenu(series->cells); i++) {
        double value = series->cells[i].ms;
        sum += value;
        squares += value * value;
        products += value * paused[series->cells[i].bin];
    }
    double covariance = products - sum * paused_sum / count,
           spread = (squares - sum * sum / count) * (paused_squares - paused_sum * paused_sum / count);
    return (struct relation){ covariance, spread > 0 ? covariance / sqrt(spread) : 0 };
}

/* Returns the bytes that the pool allocated over time: by the gauges, or else by the samples of alloc. */
static struct time_series bytes_of(const struct evidence *evidence, const struct pool *pool)
{
    struct time_series bytes = { 0 };
    size_t sources = evidence->has_readings ? 1 : arrlenu(pool->spots);
    for (size_t i = 0; i < sources; i++) {
        if (!evidence->has_readings && pool->spots[i]->key.place.activity != ACTIVITY_ALLOCATING)
            continue;
        const struct cell *cells =
            evidence->has_readings ? pool->allocated.cells : pool->spots[i]->series.cells;
        for (size_t j = 0; j < arrlenu(cells); j++)
            time_series_add(&bytes, &evidence->bins,
                            (struct time_span){ bins_time(&evidence->bins, cells[j].bin) },
                            (struct amount){ cells[j].ms });
    }
    return bytes;
}

/* Without samples of alloc, it is where the pool ran more than usual. */
static const struct spot *allocating_spot(const struct evidence *evidence, const struct pool *pool,
                                          struct window window)
{
    struct best by_bytes = { 0 }, by_excess = { 0 };
    for (size_t i = 0; i < arrlenu(pool->spots); i++) {
        const struct spot *spot = pool->spots[i];
        enum activity activity = spot->key.place.activity;
        if (spot->key.place.method && activity == ACTIVITY_ALLOCATING)
            consider(&by_bytes, spot, excess_in(evidence, spot, window));
        else if (spot->key.place.method && activity == ACTIVITY_RUNNING)
            consider(&by_excess, spot, excess_in(evidence, spot, window));
    }
    return by_bytes.spot ? by_bytes.spot : by_excess.spot ? by_excess.spot : hottest_spot(pool, window);
}

struct candidate {
    struct top_allocator allocator;
    struct relation relation;
};

/* Survivors are copied by the collection that their allocation brings about, and by the next ones. */
static struct candidate candidate_of(const struct evidence *evidence, const struct pool *pool,
                                     const double *paused, const double *paused_soon, struct window window)
{
    struct time_series series = bytes_of(evidence, pool);
    struct relation now = relate(&series, paused, evidence->bins.count),
                    soon = relate(&series, paused_soon, evidence->bins.count);
    struct candidate candidate = { { pool, .bytes = time_series_sum(&series, window).ms },
                                   now.correlation > soon.correlation ? now : soon };
    time_series_free(&series);
    return candidate;
}

/* A collection takes as long as there are survivors to copy, so the pool with the most garbage is often
 * innocent. One whose allocation rises and falls with the pauses goes before it. */
struct top_allocator main_allocator(const struct evidence *evidence, const double *paused,
                                    struct window window)
{
    int count = evidence->bins.count, lag = evidence->bins.width < SECOND ? 2 : 1;
    double *paused_soon = must_calloc((size_t)count, sizeof(*paused_soon)), best_covariance = 0;
    for (int bin = 0; bin < count; bin++)
        for (int later = bin; later <= bin + lag && later < count; later++)
            paused_soon[bin] += paused[later] / (lag + 1);
    struct candidate *candidates = NULL;
    struct top_allocator top = { 0 };
    for (size_t i = 0; i < hmlenu(evidence->pools); i++) {
        arrput(candidates, candidate_of(evidence, evidence->pools[i].value, paused, paused_soon, window));
        if (arrlast(candidates).allocator.bytes > top.bytes)
            top = arrlast(candidates).allocator;
    }
    const double most = top.bytes;
    for (size_t i = 0; most > 0 && i < arrlenu(candidates); i++) {
        const struct candidate *candidate = &candidates[i];
        double part = candidate->allocator.bytes / most;
        if (part >= ALLOCATED_PART_MIN && candidate->relation.covariance > best_covariance &&
            candidate->relation.correlation >=
                (part >= LARGE_PART ? LARGE_CORRELATION_MIN : CORRELATION_MIN)) {
            best_covariance = candidate->relation.covariance;
            top = candidate->allocator;
            top.goes_with_pauses = true;
        }
    }
    if (top.pool)
        top.spot = allocating_spot(evidence, top.pool, window);
    arrfree(candidates);
    free(paused_soon);
    return top;
}
