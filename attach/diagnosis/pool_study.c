#include "attach/diagnosis/pool_study.h"

#include <math.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

#define WAKINGS_IN_A_TASK 4 /* Tomcat has three to six for a request that calls a backend */
#define REPEATS_MIN 4
#define LOOK_INTERVAL_MAX_MS 1000

static void pool_time_add(struct pool_time *sum, const struct pool_time *part, double factor)
{
    sum->running += factor * part->running;
    sum->cpu_queue += factor * part->cpu_queue;
    sum->throttled += factor * part->throttled;
    sum->queueing += factor * part->queueing;
    sum->busy += factor * part->busy;
    sum->asleep += factor * part->asleep;
    sum->idle += factor * part->idle;
    sum->waits += factor * part->waits;
    sum->paused += factor * part->paused;
    sum->elapsed += factor * part->elapsed;
}

/* What each millisecond in the spot adds. */
static struct pool_time unit_of(const struct spot *spot)
{
    enum activity activity = spot->key.place.activity;
    return (struct pool_time){ .running = activity == ACTIVITY_RUNNING,
                               .cpu_queue = activity == ACTIVITY_CPU_QUEUE,
                               .throttled = activity == ACTIVITY_THROTTLED,
                               .queueing = activity == ACTIVITY_LOCK || activity == ACTIVITY_PERMIT,
                               .busy = spot_can_lose_time(spot),
                               .asleep = activity >= ACTIVITY_PAUSED,
                               .idle = activity == ACTIVITY_REST };
}

struct pool_time *pool_sums_of(const struct evidence *evidence, const struct pool *pool)
{
    const struct bins *bins = &evidence->bins;
    struct pool_time *sums = must_calloc((size_t)bins->count + 1, sizeof(*sums));
    for (size_t i = 0; i < arrlenu(pool->spots); i++) {
        const struct spot *spot = pool->spots[i];
        if (spot->key.place.activity >= ACTIVITY_COUNT)
            continue;
        const struct pool_time unit = unit_of(spot);
        for (size_t j = 0; j < arrlenu(spot->series.cells); j++) {
            const struct cell *cell = &spot->series.cells[j];
            struct pool_time *sum = &sums[cell->bin + 1];
            pool_time_add(sum, &unit, cell->ms);
            sum->waits += unit.asleep * cell->waits;
            sum->elapsed = bins_ms(bins, (struct window){ cell->bin, cell->bin + 1 });
        }
    }
    for (size_t i = 0; i < arrlenu(evidence->pauses); i++) {
        struct time_span span = evidence->pauses[i].seen.span;
        sums[bins_find(bins, span.start + span.length / 2) + 1].paused += (double)span.length / MILLISECOND;
    }
    /* Without wall, a thread that exists but does not run has no samples. */
    for (int bin = 0; bin < bins->count; bin++) {
        if (!evidence->has_event[EVENT_WALL])
            sums[bin + 1].elapsed = bins_ms(bins, (struct window){ bin, bin + 1 });
        pool_time_add(&sums[bin + 1], &sums[bin], 1);
    }
    return sums;
}

void study_sum(struct study *study)
{
    int count = study->evidence->bins.count;
    study->sums = must_calloc((size_t)count + 1, sizeof(*study->sums));
    for (size_t i = 0; i < study->spot_count; i++)
        time_series_expand(&study->spots[i]->series, study->sums + 1);
    for (int bin = 0; bin < count; bin++)
        amount_add(&study->sums[bin + 1], study->sums[bin], 1);
}

void measure_add(struct measure *sum, const struct measure *part, double factor)
{
    amount_add(&sum->amount, part->amount, factor);
    pool_time_add(&sum->pool, &part->pool, factor);
}

struct measure study_measure(const struct study *study, struct window window)
{
    struct measure measure = { study->sums[window.to], study->pool_sums[window.to] };
    measure_add(&measure, &(struct measure){ study->sums[window.from], study->pool_sums[window.from] }, -1);
    return measure;
}

double measure_threads(const struct measure *measure)
{
    return fmax(measure->amount.ms, 0) / fmax(measure->pool.elapsed, 1);
}

double measure_share(const struct measure *measure)
{
    return measure->amount.ms / fmax(measure->pool.busy, 1);
}

bool measure_has_lengths(const struct measure *measure)
{
    return measure->amount.timed >= 1 && 2 * measure->amount.proved >= measure->amount.lengths;
}

/* Where looks are frequent, they measure the waits. Otherwise there are three estimates.
 *
 * Looks have seen some waits go on for some time.
 *
 * A wait that one look has seen is stored with the mean of all of its thread's waits. Its part of that mean
 * is its time for each waking of the thread, and a task has a few wakings.
 *
 * Looks come at random times in slots of length I. Two of them fall into one wait of a length L below I so
 * rarely that they prove L^3 / (12 I^2) on average, and then lie L / 2 apart. */
double measure_length(const struct measure *measure)
{
    const struct amount *amount = &measure->amount;
    if (amount->timed < 1)
        return 0;
    double stored = amount->lengths / amount->timed, proved = fmax(amount->proved, 0) / amount->timed;
    if (measure_has_lengths(measure))
        return stored;
    double by_mean = WAKINGS_IN_A_TASK * stored * amount->ms / fmax(measure->pool.asleep, amount->ms),
           by_chance = 0;
    if (amount->repeats >= REPEATS_MIN) {
        double interval = fmin(amount->ms / amount->looks, LOOK_INTERVAL_MAX_MS);
        by_chance = fmin(cbrt(12 * interval * interval * proved), proved * amount->looks / amount->repeats);
    }
    return fmax(proved, fmax(by_mean, by_chance));
}
