#include "attach/diagnosis/growth.h"

#include <math.h>

#include "agent/shared/clock.h"
#include "attach/store/timeline.h"
#include "tests/unit/support.h"

#define MIB 1048576.0

/* A made-up JVM, in MiB and seconds. The heap's pages become resident when they are first used. */
struct model {
    int seconds;
    double allocation, eden, eden_growth;
    double heap_leak, native_leak;
    double old_cycle;  /* the old generation is emptied so often */
    double leak_until; /* 0 for ever */
    double noise, compiling;
    double spike; /* every third reading has so much more */
    double age;   /* at the first reading */
    bool is_concurrent;
};

static double rates[2];

/* Returns a bit for each kind of growth that is noted. */
static int notes_on(struct model model)
{
    struct memory_reading *readings = NULL;
    struct seen_pause *pauses = NULL;
    double eden = 0, kept = 50, touched = model.allocation > 10 ? kept + model.eden : kept;
    for (int tick = 0; tick <= 100 * model.seconds; tick++) {
        double now = tick / 100.0, leaking = model.leak_until > 0 ? fmin(now, model.leak_until) : now;
        uint64_t time = SECOND + (uint64_t)tick * 10 * MILLISECOND;
        eden += model.allocation * (50 + random_below(100)) / 10000;
        touched = fmax(touched, kept + eden);
        if (eden >= model.eden + model.eden_growth * now) {
            eden = 0;
            kept = 50 + model.heap_leak * (model.old_cycle > 0 ? fmod(now, model.old_cycle) : leaking) +
                   model.noise * random_below(100) / 100;
            arrput(pauses, ((struct seen_pause){ { time, MILLISECOND }, .count = 1, .is_collection = true }));
        }
        double rss = 100 + touched + model.native_leak * leaking + model.noise * random_below(100) / 100;
        rss += tick % 300 == 200 ? model.spike : 0;
        if (tick % 100 == 0)
            arrput(readings,
                   ((struct memory_reading){ time, (uint64_t)(rss * MIB), (uint64_t)((kept + eden) * MIB),
                                             model.is_concurrent ? GAUGE_UNKNOWN : (uint64_t)(kept * MIB),
                                             (uint64_t)(4096 * MIB), (uint64_t)(model.allocation * MIB),
                                             (uint64_t)(model.compiling * SECOND),
                                             (uint64_t)((model.age + now) * SECOND) }));
    }
    struct growth *growths = growth_find(readings, pauses);
    int notes = 0;
    for (size_t i = 0; i < arrlenu(growths); i++) {
        notes |= 1 << growths[i].id;
        rates[growths[i].id] = growths[i].bytes_per_second / MIB;
        free(growths[i].headline);
    }
    arrfree(growths);
    arrfree(pauses);
    arrfree(readings);
    return notes;
}

#define NOTES(...) notes_on((struct model){ __VA_ARGS__ })
enum { HEAP = 1 << GROWTH_HEAP, RSS = 1 << GROWTH_RSS };

TEST(a_heap_leak_shows_under_a_far_larger_sawtooth)
{
    ck_assert_int_eq(NOTES(10, 300, 150, .heap_leak = 1.5), HEAP);
    ck_assert_double_eq_tol(rates[GROWTH_HEAP], 1.5, 0.2);
    ck_assert_int_eq(NOTES(3600, 300, 500, .heap_leak = 0.05, .noise = 20), HEAP);
    ck_assert_int_eq(NOTES(600, 100, 230, .heap_leak = 1.5, .is_concurrent = true), HEAP);
}

TEST(a_native_leak_shows_beside_a_busy_heap_and_a_quiet_one)
{
    ck_assert_int_eq(NOTES(10, 0.1, 150, .native_leak = 4), RSS);
    ck_assert_double_eq_tol(rates[GROWTH_RSS], 4, 0.3);
    ck_assert_int_eq(NOTES(60, 300, 150, .native_leak = 4, .noise = 5), RSS);
    ck_assert_int_eq(NOTES(60, 300, 150, .heap_leak = 1, .native_leak = 8), HEAP | RSS);
    ck_assert_int_eq(NOTES(10, 0.1, 150, .native_leak = 4, .is_concurrent = true), RSS);
    ck_assert_int_eq(NOTES(10, 0.1, 150, .native_leak = 3, .spike = 40), RSS);
}

/* As NativeLeak had them on a busy machine. */
TEST(spikes_that_move_the_floors_close_together_hide_no_leak)
{
    static const uint64_t mib[] = { 82, 70, 73, 76, 79, 83, 86, 128, 118, 98, 100 };
    struct memory_reading *readings = NULL;
    for (size_t i = 0; i < COUNT_OF(mib); i++)
        arrput(readings, ((struct memory_reading){ (i + 1) * SECOND, mib[i] << 20, .heap_max = 1 << 28 }));
    struct growth *growths = growth_find(readings, NULL);
    ck_assert(arrlen(growths) == 1 && growths->id == GROWTH_RSS);
    ck_assert_double_eq_tol(growths->bytes_per_second / MIB, 3.5, 0.1);
    free(growths->headline);
    arrfree(growths);
    arrfree(readings);
}

TEST(a_heap_that_fills_up_or_widens_its_eden_is_no_growth)
{
    ck_assert_int_eq(NOTES(60, 10, 1000), 0);
    ck_assert_int_eq(NOTES(60, 10, 1000, .is_concurrent = true), 0);
    ck_assert_int_eq(NOTES(60, 600, 100, .eden_growth = 5), 0);
}

TEST(old_garbage_that_is_collected_is_no_growth)
{
    ck_assert_int_eq(NOTES(600, 300, 150, .heap_leak = 2, .old_cycle = 170), 0);
    ck_assert_int_eq(NOTES(60, 300, 150, .heap_leak = 2, .old_cycle = 170, .age = 3600), 0);
}

TEST(a_leak_that_began_late_in_a_jvms_life_shows_in_a_long_range)
{
    ck_assert_int_eq(NOTES(1000, 300, 150, .heap_leak = 1, .age = 86400), HEAP);
}

TEST(warming_up_is_no_growth)
{
    ck_assert_int_eq(NOTES(30, 300, 150, .heap_leak = 2, .native_leak = 6, .compiling = 0.5), 0);
    ck_assert_int_eq(NOTES(60, 300, 150, .heap_leak = 2, .native_leak = 6, .leak_until = 40), 0);
}

TEST(noise_is_no_growth)
{
    int noted = 0;
    for (int i = 0; i < 300; i++)
        noted += NOTES(i % 3 ? 10 : 40, 300, 150, .noise = 40, .is_concurrent = i % 2) != 0;
    ck_assert_int_eq(noted, 0);
}

TEST(readings_that_repeat_a_few_collections_are_no_more_evidence_than_those)
{
    int noted = 0;
    for (int i = 0; i < 300; i++)
        noted += NOTES(i % 2 ? 10 : 40, i % 2 ? 60 : 15, 150, .noise = 40) != 0;
    ck_assert_int_eq(noted, 0);
}

TEST(a_heap_leak_is_never_taken_for_a_native_one_too)
{
    for (int allocation = 150; allocation < 600; allocation += 7)
        ck_assert_int_eq(NOTES(10, allocation, 150, .heap_leak = 3), HEAP);
}

TEST(a_short_range_is_not_judged)
{
    ck_assert_int_eq(NOTES(5, 300, 150, .heap_leak = 20, .native_leak = 100), 0);
    ck_assert_ptr_null(growth_find(NULL, NULL));
}
