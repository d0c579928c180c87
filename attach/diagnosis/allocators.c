#include "attach/diagnosis/allocators.h"

#include <math.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/diagnosis/culprits.h"

/* A part is a pool's allocation around the pauses, relative to that of the pool with the most. */
#define SUSPECT_PART_MIN 0.03
#define LARGE_PART 0.15
#define CORRELATION_MIN 0.35
#define LARGE_CORRELATION_MIN 0.15 /* for a pool with a large part */

#define KNOWN_PAUSED_PART_MIN 0.5

/* The arrays have a value for each bin. */
struct comparison {
    const struct evidence *evidence;
    struct window window;
    const double *paused;
    double *paused_soon; /* survivors are copied by the collections that follow their allocation too */
    double *known_ms;    /* for which allocation was measured; 0 if that was less than half of the bin */
};

struct relation {
    double covariance, correlation;
};

struct candidate {
    struct top_allocator allocator;
    struct relation relation;
    double around_pauses; /* its allocation, weighted by the pauses that came with it */
};

/* The gauges tell nothing of a new JVM's first second, which must not pass for one without allocation. */
static double known_ms_of(const struct evidence *evidence, int bin)
{
    struct window window = { bin, bin + 1 };
    double all = bins_ms(&evidence->bins, window),
           known = evidence->gauged.cells ? time_series_sum(&evidence->gauged, window).ms : all;
    return 2 * known >= all ? known : 0;
}

static void add_bytes(double *bytes, const struct time_series *series)
{
    for (size_t i = 0; i < arrlenu(series->cells); i++)
        bytes[series->cells[i].bin] += series->cells[i].ms;
}

/* For each bin, by the gauges or else by the samples of alloc. The caller frees it. */
static double *bytes_of(const struct evidence *evidence, const struct pool *pool)
{
    double *bytes = must_calloc((size_t)evidence->bins.count, sizeof(*bytes));
    add_bytes(bytes, &pool->allocated);
    for (size_t i = 0; !evidence->gauged.cells && i < arrlenu(pool->spots); i++)
        if (pool->spots[i]->key.place.activity == ACTIVITY_ALLOCATING)
            add_bytes(bytes, &pool->spots[i]->series);
    return bytes;
}

static struct relation relate(const struct comparison *comparison, const double *bytes, const double *paused)
{
    double count = 0, sum = 0, squares = 0, products = 0, paused_sum = 0, paused_squares = 0;
    for (int bin = 0; bin < comparison->evidence->bins.count; bin++) {
        if (comparison->known_ms[bin] <= 0)
            continue;
        double rate = bytes[bin] / comparison->known_ms[bin];
        count++;
        sum += rate;
        squares += rate * rate;
        products += rate * paused[bin];
        paused_sum += paused[bin];
        paused_squares += paused[bin] * paused[bin];
    }
    count = fmax(count, 1);
    double covariance = products - sum * paused_sum / count, spread = squares - sum * sum / count,
           paused_spread = paused_squares - paused_sum * paused_sum / count;
    /* Rounding leaves a constant series with a tiny spread. */
    bool both_vary = spread > 1e-6 * squares && paused_spread > 1e-6 * paused_squares;
    return (struct relation){ covariance, both_vary ? covariance / sqrt(spread * paused_spread) : 0 };
}

static struct candidate candidate_of(const struct comparison *comparison, const struct pool *pool)
{
    double *bytes = bytes_of(comparison->evidence, pool), sum = 0, known_ms = 0;
    struct relation now = relate(comparison, bytes, comparison->paused),
                    soon = relate(comparison, bytes, comparison->paused_soon);
    struct candidate candidate = { { pool }, now.correlation > soon.correlation ? now : soon };
    for (int bin = comparison->window.from; bin < comparison->window.to; bin++) {
        if (comparison->known_ms[bin] <= 0)
            continue;
        sum += bytes[bin];
        known_ms += comparison->known_ms[bin];
        candidate.around_pauses += bytes[bin] * comparison->paused_soon[bin];
    }
    candidate.allocator.bytes_per_ms = sum / fmax(known_ms, 1);
    free(bytes);
    return candidate;
}

/* A collection takes as long as there are survivors to copy, so the pool with the most garbage is often
 * innocent. It is chosen only if its allocation rose and fell with the pauses, or if it has no rival. */
static struct top_allocator choose(const struct candidate *candidates)
{
    struct top_allocator chosen = { 0 }, suspect = { 0 };
    double most = 0, best_covariance = 0;
    size_t suspects = 0;
    for (size_t i = 0; i < arrlenu(candidates); i++)
        most = fmax(most, candidates[i].around_pauses);
    for (size_t i = 0; most > 0 && i < arrlenu(candidates); i++) {
        const struct relation *relation = &candidates[i].relation;
        double part = candidates[i].around_pauses / most;
        if (part < SUSPECT_PART_MIN)
            continue;
        suspect = candidates[i].allocator;
        suspects++;
        if (relation->covariance > best_covariance &&
            relation->correlation >= (part >= LARGE_PART ? LARGE_CORRELATION_MIN : CORRELATION_MIN)) {
            best_covariance = relation->covariance;
            chosen = suspect;
            chosen.goes_with_pauses = true;
        }
    }
    return !chosen.pool && suspects == 1 ? suspect : chosen;
}

/* The spot in which the pool did that most beyond its usual level, or NULL. */
static const struct spot *most_grown_spot(const struct comparison *comparison, const struct pool *pool,
                                          enum activity activity)
{
    const struct spot *best = NULL;
    double most = 0;
    for (size_t i = 0; i < arrlenu(pool->spots); i++) {
        const struct spot *spot = pool->spots[i];
        if (!spot->key.place.method || spot->key.place.activity != activity)
            continue;
        double excess = spot_excess(comparison->evidence, spot, comparison->window);
        if (excess > most) {
            most = excess;
            best = spot;
        }
    }
    return best;
}

static bool knows_most_pauses(const struct comparison *comparison)
{
    double all = 0, known = 0;
    for (int bin = comparison->window.from; bin < comparison->window.to; bin++) {
        all += comparison->paused[bin];
        known += comparison->known_ms[bin] > 0 ? comparison->paused[bin] : 0;
    }
    return known >= KNOWN_PAUSED_PART_MIN * all;
}

struct top_allocator main_allocator(const struct evidence *evidence, const double *paused,
                                    struct window window)
{
    int count = evidence->bins.count, lag = evidence->bins.width < SECOND ? 2 : 1;
    const struct comparison comparison = { evidence, window, paused,
                                           must_calloc((size_t)count, sizeof(double)),
                                           must_calloc((size_t)count, sizeof(double)) };
    for (int bin = 0; bin < count; bin++) {
        comparison.known_ms[bin] = known_ms_of(evidence, bin);
        for (int later = bin; later <= bin + lag && later < count; later++)
            comparison.paused_soon[bin] += paused[later] / (lag + 1);
    }
    struct candidate *candidates = NULL;
    if (knows_most_pauses(&comparison))
        for (size_t i = 0; i < hmlenu(evidence->pools); i++)
            arrput(candidates, candidate_of(&comparison, evidence->pools[i].value));
    struct top_allocator allocator = choose(candidates);
    if (allocator.pool) {
        const struct spot *allocating = most_grown_spot(&comparison, allocator.pool, ACTIVITY_ALLOCATING),
                          *running = most_grown_spot(&comparison, allocator.pool, ACTIVITY_RUNNING);
        allocator.spot = allocating ? allocating : running ? running : hottest_spot(allocator.pool, window);
    }
    arrfree(candidates);
    free(comparison.paused_soon);
    free(comparison.known_ms);
    return allocator;
}
