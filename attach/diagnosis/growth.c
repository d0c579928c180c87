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
#define POINTS_MIN 6
#define SPIKY_POINTS_MIN 10
#define MANY_POINTS 32
#define LONG_RANGE (SECOND * 15 * 60)

#define STEP_MIN 0.33   /* of the mean rate, from one floor to the next */
#define GROWTH_MIN 0.01 /* of the first floor */
#define HEAP_GROWTH_MIN (4 << 20)
#define RSS_GROWTH_MIN (8 << 20)
#define WARM_UP_COMPILING 0.1 /* of one CPU */
#define Z_VIEWS 3             /* the older ZGC's pages count once for each of its mappings */

/* A byte that survives is copied between two survivor spaces and then into the old generation. */
#define COPIES_OF_KEPT 3
#define HEAP_MARGIN 1.5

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

static double rate_of(struct trend trend)
{
    return (trend.last.bytes - trend.first.bytes) / (double)(trend.last.time - trend.first.time);
}

/* The share of the points that are further from the line through the first floor and the last than this share
 * of the growth. */
static double share_off_line(const struct point *points, struct trend trend, double distance)
{
    size_t count = 0;
    for (size_t i = 0; i < arrlenu(points); i++) {
        double line =
            trend.first.bytes + rate_of(trend) * ((double)points[i].time - (double)trend.first.time);
        count += fabs(points[i].bytes - line) > distance * (trend.last.bytes - trend.first.bytes);
    }
    return (double)count / (double)arrlenu(points);
}

/* Short-lived buffers lift some points far above the line. Then the others must fit it all the better. */
static bool is_straight(const struct point *points, struct trend trend)
{
    return share_off_line(points, trend, 0.2) <= 0.1 ||
           (arrlen(points) >= SPIKY_POINTS_MIN && share_off_line(points, trend, 0.07) <= 0.3);
}

static struct trend trend_of_floors(const struct point *points, size_t stretches, double least)
{
    size_t count = arrlenu(points);
    struct point floors[MANY_STRETCHES] = { 0 };
    for (size_t i = 0; i < stretches; i++)
        floors[i] = floor_of(points, i * count / stretches, (i + 1) * count / stretches);
    struct trend trend = { .first = floors[0], floors[stretches - 1] };
    double growth = trend.last.bytes - trend.first.bytes;
    trend.is_steady =
        growth >= fmax(least, GROWTH_MIN * trend.first.bytes) && trend.last.time > trend.first.time;
    for (size_t i = 1; trend.is_steady && i < stretches; i++)
        trend.is_steady = floors[i].bytes - floors[i - 1].bytes >=
                          STEP_MIN * rate_of(trend) * (double)(floors[i].time - floors[i - 1].time);
    return trend;
}

/* Frees the stb array points. A few floors can rise by chance, so then the points must also lie on a line. */
static struct trend trend_of(struct point *points, double least)
{
    struct trend trend = { 0 };
    if (arrlen(points) / 2 >= MANY_STRETCHES)
        trend = trend_of_floors(points, MANY_STRETCHES, least);
    if (!trend.is_steady && arrlen(points) >= POINTS_MIN && arrlen(points) < MANY_POINTS) {
        trend = trend_of_floors(points, FEW_STRETCHES, least);
        trend.is_steady = trend.is_steady && is_straight(points, trend);
    }
    arrfree(points);
    return trend;
}

static void add_point(struct point **points, uint64_t time, uint64_t bytes)
{
    if (bytes != GAUGE_UNKNOWN)
        arrput(*points, ((struct point){ time, (double)bytes }));
}

/* Only the first reading after a collection counts. The next ones would repeat it, or add large arrays, which
 * go straight to the old generation. */
static struct point *kept_points(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    struct point *points = NULL;
    for (size_t i = 0, next = 0; i < arrlenu(readings); i++) {
        bool is_new = i == 0;
        for (; next < arrlenu(pauses) && pauses[next].span.start < readings[i].time; next++)
            is_new |= pauses[next].is_collection;
        if (is_new)
            add_point(&points, readings[i].time, readings[i].heap_kept);
    }
    return points;
}

/* Without the gauge for it, only a reading that is lower than the one before is near what a collection left.
 * Such readings are noisy, so it takes many. */
static struct point *low_points(const struct memory_reading *readings)
{
    struct point *points = NULL;
    for (size_t i = 1; i < arrlenu(readings); i++)
        if (readings[i - 1].heap_used != GAUGE_UNKNOWN && readings[i].heap_used < readings[i - 1].heap_used)
            add_point(&points, readings[i].time, readings[i].heap_used);
    if (arrlen(points) < MANY_POINTS)
        arrfree(points);
    return points;
}

/* Garbage that has reached the old generation piles up just as a leak does, until that generation is
 * collected. A heap that holds far less than this rate would have added in the JVM's life has had such
 * collections. Then only a long range can show that they do not take all of it. */
static bool may_be_old_garbage(const struct memory_reading *readings, struct trend trend)
{
    return arrlast(readings).time - readings[0].time < LONG_RANGE && arrlast(readings).age != GAUGE_UNKNOWN &&
           rate_of(trend) * (double)arrlast(readings).age > 2 * trend.last.bytes;
}

/* Collections in one short burst say nothing about the rest of the range. */
static struct trend heap_trend(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    struct point *kept = kept_points(readings, pauses);
    struct trend trend = trend_of(kept ? kept : low_points(readings), HEAP_GROWTH_MIN);
    trend.is_steady = trend.is_steady && !may_be_old_garbage(readings, trend) &&
                      2 * (trend.last.time - trend.first.time) >= arrlast(readings).time - readings[0].time;
    return trend;
}

/* This and the next take the indexes of two readings, and return infinity for what is unknown. */
static double allocated_between(const struct memory_reading *readings, size_t from, size_t to)
{
    double bytes = 0;
    for (size_t i = from + 1; i <= to; i++)
        bytes += readings[i].allocated == GAUGE_UNKNOWN ? INFINITY : (double)readings[i].allocated;
    return bytes;
}

/* Readings rarely meet eden at its fullest. By then it holds all that is allocated between two collections.
 */
static double eden_between(const struct memory_reading *readings, size_t from, size_t to,
                           const struct seen_pause *pauses)
{
    uint64_t start = readings[from].time, end = readings[to].time, first = 0, last = 0, cycles = 0;
    for (const struct seen_pause *pause = pauses; pause < pauses + arrlen(pauses); pause++) {
        if (!pause->is_collection || pause->span.start < start || pause->span.start >= end)
            continue;
        last = pause->span.start;
        cycles += first ? pause->count : 0;
        first = first ? first : last;
    }
    if (cycles == 0 || last == first)
        return INFINITY;
    return allocated_between(readings, from, to) * (double)(last - first) / (double)cycles /
           (double)(end - start);
}

/* How far it rose above the first reading that has it. Infinite if none has. */
static double rise_of_kept(const struct memory_reading *readings)
{
    uint64_t first = GAUGE_UNKNOWN, most = 0;
    for (size_t i = 0; i < arrlenu(readings); i++) {
        if (readings[i].heap_kept == GAUGE_UNKNOWN)
            continue;
        first = first == GAUGE_UNKNOWN ? readings[i].heap_kept : first;
        most = MAX(most, readings[i].heap_kept);
    }
    return first == GAUGE_UNKNOWN ? INFINITY : (double)(most - first);
}

/* The most that the heap can have added to the resident memory. A page of the heap becomes resident when it
 * is first used. A collector with an eden uses the same ones again, unless it needs more. */
static double heap_part_of_rss(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    size_t last = arrlenu(readings) - 1, quarter = arrlenu(readings) / 4;
    double most = fmin(allocated_between(readings, 0, last), (double)readings[last].heap_max),
           kept = rise_of_kept(readings), early = eden_between(readings, 0, quarter, pauses),
           late = eden_between(readings, last - quarter, last, pauses);
    if (isinf(kept))
        return Z_VIEWS * most;
    return isinf(early) || isinf(late) ? most : fmin(most, fmax(late - early, 0) + COPIES_OF_KEPT * kept);
}

/* Eden's size is only estimated, hence the margin. */
static struct trend rss_trend(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    struct point *points = NULL;
    for (size_t i = 0; i < arrlenu(readings); i++)
        add_point(&points, readings[i].time, readings[i].rss);
    struct trend trend = trend_of(points, RSS_GROWTH_MIN);
    trend.is_steady &=
        trend.last.bytes - trend.first.bytes > HEAP_MARGIN * heap_part_of_rss(readings, pauses);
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
    double rate = rate_of(trend) * SECOND;
    return (struct growth){
        id,
        readings[0].time,
        arrlast(readings).time,
        rate,
        must_format("%s grew steadily by %s a minute, from %s to %s",
                    id == GROWTH_HEAP ? "The heap after collections" : "The resident memory", SIZE(60 * rate),
                    SIZE(trend.first.bytes), SIZE(trend.last.bytes)),
        id == GROWTH_HEAP
            ? "That is a leak, a cache that fills, or old garbage that a later collection will take"
            : "The Java heap does not explain that; `perf-java memory` shows which part it is"
    };
}

struct growth *growth_find(const struct memory_reading *readings, const struct seen_pause *pauses)
{
    if (arrlen(readings) < READINGS_MIN || is_warming_up(readings))
        return NULL;
    const struct trend trends[] = {
        [GROWTH_HEAP] = heap_trend(readings, pauses), [GROWTH_RSS] = rss_trend(readings, pauses)
    };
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
