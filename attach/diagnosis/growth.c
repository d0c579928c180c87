#include "attach/diagnosis/growth.h"

#include <math.h>
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/diagnosis/phrases.h"
#include "attach/store/timeline.h"

/* The readings are cut into stretches, and the lowest value of each is its floor. */
#define FEW_STRETCHES 4
#define MANY_STRETCHES 8
#define READINGS_MIN 8
#define MANY_READINGS 32

#define STEP_MIN 0.33   /* of the mean step from one floor to the next */
#define GROWTH_MIN 0.01 /* of the first floor */
#define HEAP_GROWTH_MIN (4 << 20)
#define RSS_GROWTH_MIN (8 << 20)
#define WARM_UP_COMPILING 0.1 /* of one CPU */
#define Z_VIEWS 3             /* the older ZGC's pages count once for each of its mappings */

struct point {
    uint64_t time;
    double bytes;
};

struct trend {
    bool is_steady;
    struct point first, last; /* floors */
};

static struct point floor_of(const struct point *points, size_t from, size_t to)
{
    struct point lowest = points[from];
    for (size_t i = from; i < to; i++)
        lowest = points[i].bytes < lowest.bytes ? points[i] : lowest;
    return lowest;
}

/* Frees the stb array points. A few floors can rise by chance, so then the points must hardly ever fall. */
static struct trend trend_of(struct point *points, double least)
{
    size_t count = arrlenu(points), stretches = count < MANY_READINGS ? FEW_STRETCHES : MANY_STRETCHES,
           falls = 0;
    struct point floors[MANY_STRETCHES] = { 0 };
    for (size_t i = 0; count >= READINGS_MIN && i < stretches; i++)
        floors[i] = floor_of(points, i * count / stretches, (i + 1) * count / stretches);
    struct trend trend = { .first = floors[0], floors[stretches - 1] };
    double growth = trend.last.bytes - trend.first.bytes, step = growth / (double)(stretches - 1);
    trend.is_steady = growth >= fmax(least, GROWTH_MIN * trend.first.bytes) && trend.last.time > trend.first.time;
    for (size_t i = 1; i < stretches; i++)
        trend.is_steady &= floors[i].bytes - floors[i - 1].bytes >= STEP_MIN * step;
    for (size_t i = 1; i < count; i++)
        falls += points[i - 1].bytes - points[i].bytes > step / 2;
    trend.is_steady &= stretches == MANY_STRETCHES || falls <= count / 5;
    arrfree(points);
    return trend;
}

static void add_point(struct point **points, uint64_t time, uint64_t bytes)
{
    if (bytes != GAUGE_UNKNOWN)
        arrput(*points, ((struct point){ time, (double)bytes }));
}

static size_t count_collections(const struct seen_pause *pauses, uint64_t from, uint64_t to)
{
    size_t count = 0;
    for (size_t i = 0; i < arrlenu(pauses); i++)
        if (pauses[i].is_collection && pauses[i].span.start >= from && pauses[i].span.start < to)
            count += pauses[i].count;
    return count;
}

/* Without the gauge for it, only a reading that is lower than the one before is near what a collection left.
 * Such readings are noisy, so it takes many. */
static struct trend heap_trend(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    struct point *kept = NULL, *lows = NULL;
    for (size_t i = 0; i < arrlenu(readings); i++) {
        add_point(&kept, readings[i].time, readings[i].heap_kept);
        if (i > 0 && readings[i - 1].heap_used != GAUGE_UNKNOWN && readings[i].heap_used < readings[i - 1].heap_used)
            add_point(&lows, readings[i].time, readings[i].heap_used);
    }
    if (kept || arrlen(lows) < MANY_READINGS)
        arrfree(lows);
    struct trend trend = trend_of(kept ? kept : lows, HEAP_GROWTH_MIN);
    /* Large arrays go straight to the old generation, and count as kept until a collection comes. */
    trend.is_steady &= count_collections(pauses, trend.first.time, trend.last.time) >= FEW_STRETCHES - 1;
    return trend;
}

struct heap_demand {
    double allocated; /* infinite if unknown */
    double peak;      /* likewise */
};

/* Readings rarely meet the heap at its fullest. By then it holds what the last collection kept, and all that is
 * allocated between two. */
static struct heap_demand demand_of(const struct memory_reading *readings, size_t from, size_t to,
                                    const struct seen_pause *pauses)
{
    struct heap_demand demand = { 0 };
    double kept = -INFINITY;
    for (size_t i = from + 1; i <= to; i++) {
        demand.allocated += readings[i].allocated == GAUGE_UNKNOWN ? INFINITY : (double)readings[i].allocated;
        if (readings[i].heap_kept != GAUGE_UNKNOWN)
            kept = fmax(kept, (double)readings[i].heap_kept);
    }
    size_t collections = count_collections(pauses, readings[from].time, readings[to].time);
    demand.peak = kept >= 0 && collections > 1 ? kept + demand.allocated / (double)collections : INFINITY;
    return demand;
}

/* The most that the heap can have added to the resident memory. A page of the heap becomes resident when it is
 * first used. A generational collector uses the same ones again, unless it needs more. */
static double heap_part_of_rss(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    size_t last = arrlenu(readings) - 1, quarter = arrlenu(readings) / 4;
    double most = fmin(demand_of(readings, 0, last, pauses).allocated, (double)readings[last].heap_max),
           early = demand_of(readings, 0, quarter, pauses).peak,
           late = demand_of(readings, last - quarter, last, pauses).peak;
    if (readings[last].heap_kept == GAUGE_UNKNOWN)
        return Z_VIEWS * most;
    return isinf(early) || isinf(late) ? most : fmin(most, late - early);
}

static struct trend rss_trend(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    struct point *points = NULL;
    for (size_t i = 0; i < arrlenu(readings); i++)
        add_point(&points, readings[i].time, readings[i].rss);
    struct trend trend = trend_of(points, RSS_GROWTH_MIN);
    trend.is_steady &= trend.last.bytes - trend.first.bytes > 2 * heap_part_of_rss(readings, pauses);
    return trend;
}

/* A JVM that still loads and compiles its code grows in every way. */
static bool is_warming_up(const struct memory_reading *readings)
{
    size_t middle = arrlenu(readings) / 2;
    double compiling = 0;
    for (size_t i = middle + 1; i < arrlenu(readings); i++)
        compiling += readings[i].compile_time == GAUGE_UNKNOWN ? 0 : (double)readings[i].compile_time;
    return compiling > WARM_UP_COMPILING * (double)(arrlast(readings).time - readings[middle].time);
}

static struct growth growth_of(enum growth_id id, struct trend trend, const struct memory_reading *readings)
{
    double rate = (trend.last.bytes - trend.first.bytes) * SECOND / (double)(trend.last.time - trend.first.time);
    return (struct growth){
        id, readings[0].time, arrlast(readings).time, rate,
        must_format("%s grew steadily by %s a minute, from %s to %s",
                    id == GROWTH_HEAP ? "The heap after collections" : "The resident memory", SIZE(60 * rate),
                    SIZE(trend.first.bytes), SIZE(trend.last.bytes)),
        id == GROWTH_HEAP ? "That is a leak, a cache that fills, or old garbage that a later collection will take"
                          : "The Java heap does not explain that; `perf-java memory` shows which part it is"
    };
}

struct growth *growth_find(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    if (arrlen(readings) < READINGS_MIN || is_warming_up(readings))
        return NULL;
    const struct trend trends[] = { [GROWTH_HEAP] = heap_trend(readings, pauses),
                                    [GROWTH_RSS] = rss_trend(readings, pauses) };
    struct growth *growths = NULL;
    for (size_t id = 0; id < COUNT_OF(trends); id++)
        if (trends[id].is_steady)
            arrput(growths, growth_of(id, trends[id], readings));
    return growths;
}

const char *growth_id_name(enum growth_id id)
{
    return id == GROWTH_HEAP ? "heap" : "rss";
}

char *growth_command(enum growth_id id, pid_t pid, bool can_sample_heap)
{
    if (id == GROWTH_HEAP && !can_sample_heap)
        return must_format("perf-java attach %d jcmd GC.class_histogram", pid);
    return must_format("perf-java flame -e %s -d 60 %d", id == GROWTH_HEAP ? "live" : "nativemem", pid);
}
