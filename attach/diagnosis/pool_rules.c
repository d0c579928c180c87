/* Searches each pool's time for steady problems, and for periods that differ from the rest. */
#include <math.h>

#include "attach/base/collections.h"
#include "attach/diagnosis/new_callers.h"
#include "attach/diagnosis/periods.h"
#include "attach/diagnosis/pool_limits.h"

#define SPELLS_APART_MAX 2

static struct window around(const struct study *study, int bin)
{
    return (struct window){ bin - (bin > 0), bin + 1 + (bin + 1 < study->evidence->bins.count) };
}

/* The periods in which more threads were at it than usual, or than is usual for the work that was done. */
static struct window *find_candidates(const struct study *study)
{
    int count = study->evidence->bins.count;
    double *levels = NULL, *ratios = NULL, *excess = must_calloc((size_t)count, sizeof(*excess));
    for (int bin = 0; bin < count; bin++) {
        const struct measure near = study_measure(study, around(study, bin));
        if (near.pool.elapsed > 0)
            arrput(levels, measure_threads(&near));
        if (study_work(study, &near) >= 1)
            arrput(ratios, near.amount.ms / study_work(study, &near));
    }
    double level = usual_level(levels), ratio = usual_level(ratios);
    for (int bin = 0; bin < count; bin++) {
        const struct measure here = study_measure(study, (struct window){ bin, bin + 1 }),
                             near = study_measure(study, around(study, bin));
        double for_its_work = ratio * study_work(study, &near) / fmax(near.pool.elapsed, 1);
        /* A thread that waits on through a pause keeps its state, but has lost that time to the pause. */
        double unpaused = activity_is_wait(study->activity)
                              ? fmax(1 - here.pool.paused / fmax(here.pool.elapsed, 1), 0)
                              : 1;
        excess[bin] = measure_threads(&here) * unpaused -
                      2 * (study_is_ordinary_wait(study) ? fmin(level, for_its_work) : level);
    }
    struct window *windows = periods_find(excess, count, study_least_threads(study) / 2);
    arrfree(levels);
    arrfree(ratios);
    free(excess);
    return windows;
}

static struct measure measure_outside(const struct study *study, const struct window *windows)
{
    struct measure rest = study_measure(study, (struct window){ 0, study->evidence->bins.count });
    for (size_t i = 0; i < arrlenu(windows); i++) {
        const struct measure inside = study_measure(study, windows[i]);
        measure_add(&rest, &inside, -1);
    }
    return rest;
}

/* Leaving out the peaks of mere noise makes the rest look calmer than it is. So each candidate that fails
 * goes back to the rest, and the others are judged again. */
static struct window *find_periods(const struct study *study, struct calm_time *calm)
{
    struct window *windows = find_candidates(study);
    for (size_t before = SIZE_MAX; arrlenu(windows) < before;) {
        struct window *kept = NULL;
        before = arrlenu(windows);
        *calm = (struct calm_time){ measure_outside(study, windows), windows, before };
        for (size_t i = 0; i < before; i++)
            if (study_differs(study, windows[i], calm))
                arrput(kept, windows[i]);
        arrfree(windows);
        calm->periods = windows = kept;
    }
    return windows;
}

/* The bins that hold all but the first and the last hundredth of the time; or all, if they are most. */
static struct window active_window(const struct study *study)
{
    int count = study->evidence->bins.count;
    double total = study->sums[count].ms;
    struct window window = { 0, count };
    while (window.from + 1 < count && study->sums[window.from + 1].ms <= 0.01 * total)
        window.from++;
    while (window.to - 1 > window.from && study->sums[window.to - 1].ms >= 0.99 * total)
        window.to--;
    return 5 * (window.to - window.from) >= 4 * count ? (struct window){ 0, count } : window;
}

/* A stand-in for a backend can be a server in the same JVM. Its callers wait on the network while it sleeps.
 */
static bool sleeps_for_callers(const struct study *study, const struct episode *episode)
{
    if (study->activity != ACTIVITY_SLEEP)
        return false;
    const struct pool *other = evidence_main_pool(study->evidence, episode->window, study->pool);
    return other && other != study->pool &&
           evidence_ms(study->evidence, other, ACTIVITY_NETWORK, episode->window) >=
               0.8 * episode->inside.amount.ms;
}

static void report(const struct study *study, const struct episode *episode, struct suspicion **suspicions)
{
    struct suspicion suspicion = { .is_background = study_is_background(study) };
    if (sleeps_for_callers(study, episode) || !episode_explain(study, episode, &suspicion))
        return;
    for (size_t i = 0; i < episode->spells; i++)
        arrput(suspicion.spells, episode->periods[i]);
    arrput(*suspicions, suspicion);
}

static struct episode join(const struct study *study, const struct window *windows, size_t count,
                           const struct calm_time *calm)
{
    struct episode episode = { { windows->from, windows[count - 1].to },
                               .usual = calm->measure,
                               windows,
                               count,
                               new_caller(study, *windows, calm) };
    for (size_t i = 0; i < count; i++) {
        const struct measure inside = study_measure(study, windows[i]);
        measure_add(&episode.inside, &inside, 1);
    }
    return episode;
}

/* A steady wait must show in the time that pauses have not stretched. */
static struct measure measure_steady(const struct study *study, struct window window)
{
    struct measure measure = study_measure(study, window);
    for (int bin = window.from; study_is_ordinary_wait(study) && bin < window.to; bin++) {
        const struct measure here = study_measure(study, (struct window){ bin, bin + 1 });
        if (here.pool.paused >= here.pool.elapsed / 4)
            measure_add(&measure, &here, -1);
    }
    return measure;
}

static void judge(const struct study *study, struct suspicion **suspicions)
{
    struct calm_time calm = { 0 };
    struct window *periods = find_periods(study, &calm), active = active_window(study);
    const struct episode steady = { active, measure_steady(study, active), .periods = &active, 1 };
    size_t count = arrlenu(periods), together = count > SPELLS_APART_MAX ? count : 1;
    bool are_most = count > 0 && 2 * calm.measure.amount.ms < study_measure(study, active).amount.ms;
    if (!are_most && study_is_bad_in_itself(study, &steady.inside, active)) {
        report(study, &steady, suspicions);
        count = 0;
    }
    for (size_t i = 0; i < count; i += together) {
        const struct episode episode = join(study, &periods[i], together, &calm);
        report(study, &episode, suspicions);
    }
    arrfree(periods);
}

/* One lock, pool of connections or backend can be waited for from many of the application's methods. */
static const char *name_to_group_by(const struct spot *spot)
{
    const struct place *place = &spot->key.place;
    const char *name = place->lock_class                     ? place->lock_class
                       : activity_is_wait(place->activity)   ? place->method
                       : place->activity == ACTIVITY_RUNNING ? place->own
                                                             : NULL;
    return name ? name : "";
}

static int compare_groups(const void *a, const void *b)
{
    const struct spot *first = *(struct spot *const *)a, *second = *(struct spot *const *)b;
    int order = COMPARE(first->key.place.activity, second->key.place.activity);
    return order ? order : strcmp(name_to_group_by(first), name_to_group_by(second));
}

static bool is_worth_a_study(const struct evidence *evidence, const struct spot *spot)
{
    enum activity activity = spot->key.place.activity;
    if (!spot_can_lose_time(spot) || activity == ACTIVITY_PINNED)
        return false;
    if (activity == ACTIVITY_PAUSED && arrlen(evidence->pauses) > 0)
        return false;
    if (activity_is_held_back(activity))
        return spot->key.pool->serves_requests ||
               (spot->key.pool->runs_own_code &&
                (!evidence->serves_requests || activity == ACTIVITY_THROTTLED));
    if (activity == ACTIVITY_LOCK)
        return true;
    return spot->key.place.method && (activity == ACTIVITY_RUNNING || evidence->has_wait_kinds);
}

static void judge_pool(const struct evidence *evidence, const struct pool *pool,
                       struct suspicion **suspicions)
{
    struct spot **spots = NULL;
    struct pool_time *pool_sums = NULL;
    for (size_t i = 0; i < arrlenu(pool->spots); i++)
        if (is_worth_a_study(evidence, pool->spots[i]))
            arrput(spots, pool->spots[i]);
    arrsort(spots, compare_groups);
    for (size_t first = 0, end = 0; first < arrlenu(spots); first = end) {
        double total = 0;
        while (end < arrlenu(spots) && compare_groups(&spots[first], &spots[end]) == 0)
            total += spots[end++]->total;
        if (total < LOST_MS_MIN)
            continue;
        if (!pool_sums)
            pool_sums = pool_sums_of(evidence, pool);
        struct study study = { evidence,      pool,        spots[first]->key.place.activity,
                               &spots[first], end - first, pool_sums };
        study_sum(&study);
        judge(&study, suspicions);
        free(study.sums);
    }
    free(pool_sums);
    arrfree(spots);
}

void suspect_pools(const struct evidence *evidence, struct suspicion **suspicions)
{
    for (size_t i = 0; i < hmlenu(evidence->pools); i++)
        judge_pool(evidence, evidence->pools[i].value, suspicions);
}
