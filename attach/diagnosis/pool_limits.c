#include "attach/diagnosis/pool_limits.h"

#include <math.h>

#include "attach/base/collections.h"
#include "attach/diagnosis/culprits.h"
#include "attach/diagnosis/new_callers.h"
#include "attach/diagnosis/periods.h"

#define LOOKS_MIN 6
#define GROWTH 3         /* over the usual level, for a period */
#define SURPRISE_MIN 5.0 /* plus the logarithm of the number of bins, each of which is a chance to err */

/* A period in which the single waits stay shorter than this needs stronger evidence. */
#define SHORT_WAIT_MS 25
#define SHORT_WAIT_GROWTH 5

/* CPU time in one method for each time that a thread got a CPU. A full machine takes it away every 3 ms or
 * so.
 */
#define LONG_RUN_MS 2.5
#define LONG_RUN_IN_CROWD_MS 1.0

#define ENDLESS_WAIT_MS 10000 /* outside a request, such a wait is for work */
#define WARM_UP_MS 5000
#define STARVED_MS_MIN 3000 /* any shared machine is full for a moment now and then */
#define SATURATED_IDLE_PART 0.15

/* Waits for a lock that are this long count with a smaller share. */
#define STALL_MS 100
#define STALL_SHARE 0.1

/* A steady problem needs all three. A period needs the threads, and period_share. */
static const struct limit {
    double threads, share, length_ms, period_share;
} limits[ACTIVITY_COUNT] = {
    [ACTIVITY_RUNNING] = { 0.25, 0, 0, 0 },      [ACTIVITY_CPU_QUEUE] = { 1, 0.5, 0, 0.4 },
    [ACTIVITY_THROTTLED] = { 0.2, 0.1, 0, 0.1 }, [ACTIVITY_CARRIER_QUEUE] = { 1, 0.25, 0, 0.25 },
    [ACTIVITY_PAUSED] = { 0.2, 0.25, 0, 0.25 },  [ACTIVITY_LOCK] = { 0.25, 0.25, 0, 0.2 },
    [ACTIVITY_PERMIT] = { 1, 0.4, 0, 0.25 },     [ACTIVITY_NETWORK] = { 0.3, 0.3, 60, 0.25 },
    [ACTIVITY_DISK] = { 0.3, 0.25, 0, 0.2 },     [ACTIVITY_SLEEP] = { 0.3, 0.3, 30, 0.25 },
    [ACTIVITY_RESULT] = { 0.3, 0.3, 60, 0.25 },
};

double study_least_threads(const struct study *study)
{
    return limits[study->activity].threads;
}

bool study_is_background(const struct study *study)
{
    return study->evidence->serves_requests && !study->pool->serves_requests;
}

bool study_is_ordinary_wait(const struct study *study)
{
    return limits[study->activity].length_ms > 0;
}

/* Threads that queue behind a slow backend must not hide it. */
static double share_of(const struct study *study, const struct measure *measure)
{
    bool is_backend = study->activity == ACTIVITY_NETWORK || study->activity == ACTIVITY_DISK;
    return is_backend ? measure->amount.ms / fmax(measure->pool.busy - measure->pool.queueing, 1)
                      : measure_share(measure);
}

double study_work(const struct study *study, const struct measure *measure)
{
    return fmax(measure->pool.running - (study->activity == ACTIVITY_RUNNING ? measure->amount.ms : 0), 0);
}

static double run_length(const struct measure *measure)
{
    bool has_uncounted_waits = measure->pool.waits == 0 && measure->pool.asleep > measure->pool.running;
    return has_uncounted_waits ? 0 : measure->amount.ms / fmax(measure->pool.waits, 1);
}

static bool knows_run_lengths(const struct study *study)
{
    return study->evidence->has_event[EVENT_WALL] && study->evidence->has_wait_kinds &&
           !study->pool->is_virtual;
}

/* The method has much of the pool's CPU time. That many threads run it or want to, and the pool does so for
 * that share of its time. */
static bool is_hot(const struct measure *measure, double threads, double share)
{
    const struct pool_time *pool = &measure->pool;
    double wanted = pool->running + pool->cpu_queue + pool->throttled,
           part = measure->amount.ms / fmax(pool->running, 1);
    return part >= 0.35 && wanted >= share * (pool->busy - pool->queueing) &&
           part * wanted >= threads * pool->elapsed;
}

/* Any busy service has a hottest method. It is a problem if each task spends long in it. */
static bool is_always_hot(const struct study *study, const struct measure *measure)
{
    if (!knows_run_lengths(study))
        return is_hot(measure, 0.8, 0.4) && measure_threads(measure) >= 0.8;
    return (is_hot(measure, 0.6, 0.4) && run_length(measure) >= LONG_RUN_MS) ||
           (is_hot(measure, 1.2, 0.5) && run_length(measure) >= LONG_RUN_IN_CROWD_MS) ||
           (is_hot(measure, 3, 0.8) && measure->amount.ms >= 0.6 * measure->pool.running &&
            run_length(measure) >= LONG_RUN_IN_CROWD_MS * 0.6);
}

/* A JVM that keeps the CPUs busy by itself is under load, which is no fault of the machine. A selection can
 * hide the threads that do so. */
static bool is_starved(const struct study *study, const struct measure *measure, struct window window)
{
    return !study->evidence->is_partial && measure->pool.elapsed >= STARVED_MS_MIN &&
           measure->amount.ms >= 4 * measure->pool.running &&
           evidence_ms(study->evidence, NULL, ACTIVITY_RUNNING, window) < 0.5 * measure->pool.elapsed;
}

static bool is_large(const struct study *study, const struct measure *measure, double share)
{
    return measure->amount.ms >= (activity_is_wait(study->activity) ? 2 : 1) * LOST_MS_MIN &&
           measure->amount.looks >= LOOKS_MIN &&
           measure_threads(measure) >= limits[study->activity].threads && share_of(study, measure) >= share;
}

static double compilers_ms(const struct evidence *evidence, struct window window)
{
    double ms = 0;
    for (size_t i = 0; i < hmlenu(evidence->pools); i++)
        if (strstr(evidence->pools[i].key, " CompilerThre"))
            ms += evidence_ms(evidence, evidence->pools[i].value, ACTIVITY_RUNNING, window);
    return ms;
}

/* A pool's first requests load classes, set up what is lazy, and keep the compilers busy. */
static bool is_warm_up(const struct study *study, struct window window)
{
    const struct bins *bins = &study->evidence->bins;
    double elapsed = bins_ms(bins, window), loading = 0;
    if (elapsed >= WARM_UP_MS)
        return false;
    for (size_t i = 0; i < study->spot_count; i++)
        loading += (study->spots[i]->key.place.loads_classes ? 1 : -1) *
                   time_series_sum(&study->spots[i]->series, window).ms;
    struct window before = { 0, window.from - (window.from > 0) };
    bool is_first_work =
        study_measure(study, before).pool.running <= 0.1 * study_measure(study, window).pool.running;
    return loading > 0 || (is_first_work && window.to < bins->count &&
                           compilers_ms(study->evidence, window) >= 0.1 * elapsed);
}

/* However short, a wait for an executor that has no free thread is mostly a wait in its queue. */
static bool waits_for_full_executor(const struct study *study, struct window window)
{
    const struct spot *waiter = heaviest_spot(study->spots, study->spot_count, window),
                      *blocker = waiter && study->activity == ACTIVITY_RESULT
                                     ? likely_blocker(study->evidence, waiter, window)
                                     : NULL;
    if (!blocker || blocker->key.pool->is_virtual || blocker->key.place.activity == ACTIVITY_NETWORK)
        return false;
    double all = (double)blocker->key.pool->threads * bins_ms(&study->evidence->bins, window),
           working = time_series_sum(&blocker->series, window).ms,
           idle = evidence_ms(study->evidence, blocker->key.pool, ACTIVITY_REST, window);
    return idle < SATURATED_IDLE_PART * all && time_series_sum(&waiter->series, window).ms >= 1.5 * working;
}

bool study_is_bad_in_itself(const struct study *study, const struct measure *measure, struct window window)
{
    const struct limit *limit = &limits[study->activity];
    double length = measure_length(measure);
    bool is_stall = study->activity == ACTIVITY_LOCK && length >= STALL_MS;
    if (!is_large(study, measure, is_stall ? STALL_SHARE : limit->share) ||
        (length < limit->length_ms && !waits_for_full_executor(study, window)))
        return false;
    if (is_warm_up(study, window))
        return false;
    if (study->activity == ACTIVITY_RUNNING)
        return is_always_hot(study, measure) &&
               compilers_ms(study->evidence, window) < measure->amount.ms / 2;
    if (study->activity == ACTIVITY_CPU_QUEUE)
        return is_starved(study, measure, window);
    if (!study_is_ordinary_wait(study) || study->pool->serves_requests)
        return true;
    /* Nothing tells a thread that waits for its peer's next message from one that waits for an answer. */
    bool may_be_call = false;
    for (size_t i = 0; i < study->spot_count; i++)
        may_be_call |= study->spots[i]->key.place.is_deep || study->spots[i]->task_has_ended;
    return may_be_call && !study_is_background(study) && length < ENDLESS_WAIT_MS;
}

static bool has_grown_for_its_work(const struct study *study, const struct measure *inside,
                                   const struct measure *usual, double growth)
{
    double work = study_work(study, inside), usual_work = study_work(study, usual),
           by_time = inside->pool.elapsed / (inside->pool.elapsed + usual->pool.elapsed),
           by_work = work + usual_work > 0 ? work / (work + usual_work) : by_time,
           usual_looks = fmax(usual->amount.ms, 0) * inside->amount.looks / inside->amount.ms;
    return inside->amount.ms * (1 - by_work) >= growth * usual->amount.ms * by_work &&
           period_surprise(inside->amount.looks, usual_looks, fmax(by_work, by_time / 5)) >=
               SURPRISE_MIN + log(study->evidence->bins.count);
}

/* Whether the pool was at work both before and after, so that the period is no start or end of its load. */
static bool is_amid_work(const struct study *study, struct window window, const struct measure *usual)
{
    double least = 0.1 * usual->pool.running;
    return study_measure(study, (struct window){ 0, window.from }).pool.running > least &&
           study_measure(study, (struct window){ window.to, study->evidence->bins.count }).pool.running >
               least;
}

bool study_differs(const struct study *study, struct window window, const struct calm_time *calm)
{
    const struct measure inside = study_measure(study, window), *usual = &calm->measure;
    if (!is_large(study, &inside, limits[study->activity].period_share) || usual->pool.elapsed < 1000 ||
        is_warm_up(study, window))
        return false;
    double growth = measure_threads(&inside) / fmax(measure_threads(usual), 1e-6);
    bool has_grown = has_grown_for_its_work(study, &inside, usual, GROWTH);
    if (study->activity == ACTIVITY_RUNNING) {
        bool has_longer_runs = !knows_run_lengths(study) || run_length(&inside) >= GROWTH * run_length(usual);
        has_grown |= knows_run_lengths(study) && is_always_hot(study, &inside);
        return growth >= GROWTH && has_grown && has_longer_runs && is_hot(&inside, 0.3, 0.25) &&
               compilers_ms(study->evidence, window) < inside.amount.ms / 2;
    }
    if (study->activity == ACTIVITY_CPU_QUEUE)
        return growth >= GROWTH && has_grown && is_starved(study, &inside, window);
    if (!has_grown || !study_is_ordinary_wait(study))
        return has_grown && growth >= GROWTH;
    /* Under load, and once it is compiled, each task takes less CPU time. So the waits must be longer too, or
     * come from a new caller. */
    double length = measure_length(&inside);
    bool are_no_longer = knows_run_lengths(study) && length < GROWTH * measure_length(usual);
    if (are_no_longer || length < SHORT_WAIT_MS)
        return growth >= SHORT_WAIT_GROWTH && is_amid_work(study, window, usual) &&
               has_grown_for_its_work(study, &inside, usual, SHORT_WAIT_GROWTH) &&
               (!are_no_longer || new_caller(study, window, calm));
    /* A pool that was nearly all in this wait before has no more threads to lose, and does less work. */
    return growth >= GROWTH || (study->pool->serves_requests && length >= limits[study->activity].length_ms &&
                                length >= GROWTH * measure_length(usual));
}
