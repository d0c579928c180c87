/* When the JVM's pauses are a problem, and who brought them about. */
#include <math.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/diagnosis/allocators.h"
#include "attach/diagnosis/culprits.h"
#include "attach/diagnosis/phrases.h"
#include "attach/diagnosis/suspicion.h"

#define SYSTEM_GC "System.gc()"
#define SLOW_REACH_MS 30

/* Pauses form one spell while they follow each other this closely, and take the kind's share of the time. */
#define SPELL_GAP_BINS 3
#define SPELL_MS_MIN 500 /* for a spell to count by itself */

/* Smaller spells count if they recur. */
#define RECURRING_SHARE_MIN 0.02
#define RECURRING_MS_MIN 300
#define LARGE_SPELLS_PART 0.8
#define TWO_SPELLS_SHARE_MIN 0.04 /* of the whole recording */

#define FULL_HEAP_PART 0.85

enum pause_kind {
    PAUSE_COLLECTION,
    PAUSE_REQUESTED_COLLECTION,
    PAUSE_SLOW_REACH,
    PAUSE_OPERATION,
    PAUSE_KINDS
};

/* Of a second. Every service collects its garbage, while the other kinds have no need to be there. */
static const double share_limits[PAUSE_KINDS] = { 0.1, 0.03, 0.08, 0.05 };

static double ms_of(uint64_t nanoseconds)
{
    return (double)nanoseconds / MILLISECOND;
}

static enum pause_kind kind_of(const struct seen_pause *pause)
{
    if (ms_of(pause->reach) >= SLOW_REACH_MS && 2 * pause->reach > pause->span.length)
        return PAUSE_SLOW_REACH;
    if (!pause->is_collection)
        return PAUSE_OPERATION;
    return strcmp(pause->cause, SYSTEM_GC) == 0 || strstr(pause->cause, "Heap Inspection") ||
                   strstr(pause->cause, "Heap Dump") || strstr(pause->cause, "Diagnostic Command")
               ? PAUSE_REQUESTED_COLLECTION
               : PAUSE_COLLECTION;
}

struct spell {
    struct window window;
    double ms;
};

/* The pauses of one kind in one window. */
struct pause_group {
    const struct evidence *evidence;
    enum pause_kind kind;
    const double *paused; /* milliseconds, for each bin */
    struct window window;
    size_t spells;
    const struct spell *first_spell;

    uint64_t count;
    double ms;
    const struct pause_note *longest;
};

static bool is_member(const struct pause_group *group, const struct seen_pause *pause)
{
    const struct bins *bins = &group->evidence->bins;
    return kind_of(pause) == group->kind && pause->span.start < bins_time(bins, group->window.to) &&
           pause->span.start + pause->span.length > bins_time(bins, group->window.from);
}

static void count_members(struct pause_group *group)
{
    for (size_t i = 0; i < arrlenu(group->evidence->pauses); i++) {
        const struct pause_note *note = &group->evidence->pauses[i];
        if (!is_member(group, &note->seen))
            continue;
        group->count += note->seen.count;
        if (!group->longest || note->seen.span.length > group->longest->seen.span.length)
            group->longest = note;
    }
    for (int bin = group->window.from; bin < group->window.to; bin++)
        group->ms += group->paused[bin];
}

static void blame(struct suspicion *suspicion, const char *thread, const struct place *place)
{
    struct finding *finding = &suspicion->finding;
    finding->culprit_thread = thread;
    phrase_add(&finding->detail, "\"%s\"", thread);
    if (!place)
        return;
    finding->method = place->method;
    finding->own_method = finding->culprit_method = finding->view.frame = suspicion->blocker = place->own;
    phrase_add_place(&finding->detail, place);
}

/* The thread and method that held the most time up. One that was seen with its stack goes first. */
static const struct observation *latest_thread(const struct pause_group *group)
{
    struct {
        struct late_key {
            const char *thread, *method;
        } key;
        double value;
    } *sums = NULL;
    const struct observation *latest = NULL;
    double most = 0;
    for (size_t i = 0; i < arrlenu(group->evidence->pauses); i++) {
        const struct pause_note *note = &group->evidence->pauses[i];
        if (!note->late.thread || !is_member(group, &note->seen))
            continue;
        struct late_key key = { note->late.thread, note->late.place.own };
        double sum = hmget(sums, key) + ms_of(note->seen.reach) * (key.method ? 1 : 0.1);
        hmput(sums, key, sum);
        if (sum > most) {
            most = sum;
            latest = &note->late;
        }
    }
    hmfree(sums);
    return latest;
}

static void explain_slow_reach(const struct pause_group *group, struct suspicion *suspicion)
{
    const struct observation *late = latest_thread(group);
    char **text = &suspicion->finding.detail;
    phrase_add(text, "It took up to %s to reach a safepoint; ", DURATION(ms_of(group->longest->seen.reach)));
    phrase_add(text, late ? "the last to arrive was " : "the recording does not say who was late");
    if (late)
        blame(suspicion, late->thread, &late->place);
}

static void explain_request(const struct pause_group *group, struct suspicion *suspicion)
{
    const char *cause = group->longest->seen.cause;
    const struct spot *caller =
        strcmp(cause, SYSTEM_GC) == 0 ? caller_of_system_gc(group->evidence, group->window) : NULL;
    phrase_add(&suspicion->finding.detail, "%s%s", cause, caller ? ", called by " : "");
    if (!caller)
        return;
    blame(suspicion, caller->threads, &caller->key.place);
    suspicion->finding.view.pool = caller->key.pool->name;
}

/* The reading with the least use, if even that one is nearly full; or else NULL. */
static const struct memory_reading *full_heap(const struct pause_group *group)
{
    const struct evidence *evidence = group->evidence;
    const struct memory_reading *least = NULL;
    /* A heap that fills up is full only in the end. */
    uint64_t from = bins_time(&evidence->bins, (group->window.from + group->window.to) / 2),
             to = bins_time(&evidence->bins, group->window.to);
    for (size_t i = 0; i < arrlenu(evidence->memory); i++) {
        const struct memory_reading *reading = &evidence->memory[i];
        if (reading->time >= from && reading->time < to && reading->heap_used != GAUGE_UNKNOWN &&
            (!least || reading->heap_used < least->heap_used))
            least = reading;
    }
    return least && least->heap_max && (double)least->heap_used >= FULL_HEAP_PART * (double)least->heap_max
               ? least
               : NULL;
}

static void explain_collections(const struct pause_group *group, struct suspicion *suspicion)
{
    const struct evidence *evidence = group->evidence;
    const struct seen_pause *longest = &group->longest->seen;
    struct finding *finding = &suspicion->finding;
    const struct memory_reading *full = full_heap(group);
    const struct top_allocator allocator = main_allocator(evidence, group->paused, group->window);
    const struct spot *spot = allocator.spot;
    phrase_add(&finding->detail, "Garbage collection%s%s%s", *longest->cause ? " (" : "", longest->cause,
               *longest->cause ? ")" : "");
    if (full)
        phrase_add(&finding->detail,
                   "; the heap stayed above %.0f of its %.0f MB, so it leaks or is too small",
                   (double)full->heap_used / 1e6, (double)full->heap_max / 1e6);
    /* In a full heap, anybody's allocation brings about a collection. */
    if (!allocator.pool || (full && !allocator.goes_with_pauses)) {
        phrase_add(&finding->detail, "; the recording does not show whose objects caused it");
        return;
    }
    phrase_add(&finding->detail, "; %s, %.0f MB/s, came from ",
               allocator.goes_with_pauses ? "the allocation that went with it" : "most of the allocation",
               allocator.bytes_per_ms / 1000);
    blame(suspicion,
          spot                            ? spot->threads
          : allocator.pool->top_allocator ? allocator.pool->top_allocator
                                          : allocator.pool->name,
          spot ? &spot->key.place : NULL);
    if (!spot)
        return;
    finding->view.pool = allocator.pool->name;
    if (spot->key.place.activity == ACTIVITY_ALLOCATING)
        finding->view.event = EVENT_ALLOC;
    else if (evidence->has_event[EVENT_KERNEL] && !allocator.pool->is_virtual)
        finding->view.event = EVENT_KERNEL;
}

static const struct pool *pool_of_thread(const struct evidence *evidence, const char *name)
{
    for (size_t i = 0; name && i < hmlenu(evidence->threads); i++)
        if (evidence->threads[i].name == name)
            return evidence->threads[i].pool;
    return NULL;
}

static void report(struct pause_group group, struct suspicion **suspicions)
{
    const struct evidence *evidence = group.evidence;
    count_members(&group);
    if (!group.longest)
        return;
    const struct seen_pause *longest = &group.longest->seen;
    double elapsed = bins_ms(&evidence->bins, group.window);
    struct suspicion suspicion = { { group.kind <= PAUSE_REQUESTED_COLLECTION ? FINDING_GC
                                                                              : FINDING_SAFEPOINT,
                                     .view.event = EVENT_WALL },
                                   group.window,
                                   .activity = ACTIVITY_PAUSED,
                                   .weight = 1,
                                   .length_ms = ms_of(longest->span.length) };
    struct finding *finding = &suspicion.finding;
    if (group.count == 1)
        phrase_add(&finding->headline, "A pause stopped all threads for %s", DURATION(suspicion.length_ms));
    else
        phrase_add(&finding->headline, "%llu pauses stopped all threads for %.0f%% of the time; %s %s",
                   (unsigned long long)group.count, 100 * group.ms / elapsed,
                   longest->count > 1 ? "the longest run of them took" : "the longest took",
                   DURATION(suspicion.length_ms));
    if (group.spells > 1)
        phrase_add(&finding->headline, "; they came in %zu spells", group.spells);
    if (group.kind == PAUSE_SLOW_REACH)
        explain_slow_reach(&group, &suspicion);
    else if (group.kind == PAUSE_REQUESTED_COLLECTION)
        explain_request(&group, &suspicion);
    else if (group.kind == PAUSE_COLLECTION)
        explain_collections(&group, &suspicion);
    else
        phrase_add(&finding->detail, "The JVM's operation was %s",
                   *longest->operation ? longest->operation : "not recorded");

    /* A pause also delays the requests that arrive in it, and those that sleep through it. */
    const struct pool *victim =
        evidence_main_pool(evidence, group.window, pool_of_thread(evidence, finding->culprit_thread));
    finding->pool = victim ? victim->name : NULL;
    finding->lost_ms = group.ms * (1 + (victim ? pool_busy_ms(victim, group.window) / elapsed : 0));
    for (size_t i = 0; i < group.spells; i++)
        arrput(suspicion.spells, group.first_spell[i].window);
    arrput(*suspicions, suspicion);
}

static double *paused_by_bin(const struct evidence *evidence, enum pause_kind kind)
{
    const struct bins *bins = &evidence->bins;
    double *paused = must_calloc((size_t)bins->count, sizeof(*paused));
    struct time_series series = { 0 };
    for (size_t i = 0; i < arrlenu(evidence->pauses); i++) {
        const struct seen_pause *pause = &evidence->pauses[i].seen;
        uint64_t from = pause->span.start > bins->start ? pause->span.start : bins->start,
                 end = pause->span.start + pause->span.length, to = end < bins->end ? end : bins->end;
        if (kind_of(pause) == kind && from < to)
            time_series_add(&series, bins, (struct time_span){ from, to - from },
                            (struct amount){ ms_of(to - from) });
    }
    for (size_t i = 0; i < arrlenu(series.cells); i++)
        paused[series.cells[i].bin] = series.cells[i].ms;
    time_series_free(&series);
    return paused;
}

/* A bin is in a spell if it reaches the limit together with a neighbour, so that it does not matter whether
 * a pause lies across their border. Bins of more than a second get a lower share, as they dilute a spike. */
static struct spell *find_spells(const struct bins *bins, const double *paused, double share)
{
    struct spell *spells = NULL;
    double limit = share * sqrt(1000 * fmax(ms_of(bins->width), 1000));
    for (int bin = 0; bin < bins->count; bin++) {
        double neighbour = fmax(bin > 0 ? paused[bin - 1] : 0, bin + 1 < bins->count ? paused[bin + 1] : 0);
        bool is_half_second = bins->width < SECOND;
        if (paused[bin] < limit / 4 || paused[bin] + neighbour * (is_half_second ? 1 : 0.25) < limit)
            continue;
        if (arrlen(spells) == 0 || bin - arrlast(spells).window.to >= SPELL_GAP_BINS)
            arrput(spells, ((struct spell){ { bin } }));
        arrlast(spells).window.to = bin + 1;
        arrlast(spells).ms += paused[bin];
    }
    return spells;
}

static void judge(const struct evidence *evidence, enum pause_kind kind, struct suspicion **suspicions)
{
    double *paused = paused_by_bin(evidence, kind), ms = 0, large_ms = 0;
    struct spell *spells = find_spells(&evidence->bins, paused, share_limits[kind]), *large = NULL;
    struct pause_group group = { evidence, kind, paused, .spells = arrlenu(spells), spells };
    for (size_t i = 0; i < arrlenu(spells); i++) {
        group.window = (struct window){ spells->window.from, spells[i].window.to };
        ms += spells[i].ms;
        if (spells[i].ms >= SPELL_MS_MIN) {
            arrput(large, spells[i]);
            large_ms += spells[i].ms;
        }
    }
    /* A short recording has no room for three spells. */
    bool are_many =
        group.spells > 2 ||
        (group.spells == 2 && ms >= TWO_SPELLS_SHARE_MIN * ms_of(evidence->bins.end - evidence->bins.start));
    bool recurs = ms >= RECURRING_MS_MIN && (are_many || kind != PAUSE_COLLECTION) &&
                  ms >= RECURRING_SHARE_MIN * bins_ms(&evidence->bins, group.window);
    /* A few small spells must not blur the range of one or two large ones. */
    if (arrlen(large) <= 2 && large_ms >= LARGE_SPELLS_PART * ms)
        recurs = false;
    if (!recurs && arrlen(large) > 2) {
        group.window = (struct window){ large->window.from, arrlast(large).window.to };
        group.spells = arrlenu(large);
        group.first_spell = large;
        recurs = true;
    }
    if (recurs)
        report(group, suspicions);
    for (size_t i = 0; !recurs && i < arrlenu(large); i++)
        report((struct pause_group){ evidence, kind, paused, large[i].window, 1, &large[i] }, suspicions);
    arrfree(large);
    arrfree(spells);
    free(paused);
}

void suspect_pauses(const struct evidence *evidence, struct suspicion **suspicions)
{
    for (int kind = 0; kind < PAUSE_KINDS; kind++)
        judge(evidence, (enum pause_kind)kind, suspicions);
}
