#include "attach/diagnosis/judgement.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/diagnosis/stalled_pools.h"
#include "attach/diagnosis/suspicion.h"
#include "attach/query/thread_pools.h"

#define LONG_WAITS_MAX 5
#define LONG_WAIT_MIN (20 * MILLISECOND)
#define SHORTEST_RECORDING (2 * SECOND)

const char *finding_id_name(enum finding_id id)
{
    static const char *const names[] = {
        [FINDING_CPU] = "cpu",
        [FINDING_CPU_QUEUE] = "cpu_queue",
        [FINDING_THROTTLED] = "throttled",
        [FINDING_LOCK] = "lock",
        [FINDING_NETWORK] = "network",
        [FINDING_DISK] = "disk",
        [FINDING_WAIT] = "wait",
        [FINDING_GC] = "gc",
        [FINDING_SAFEPOINT] = "safepoint",
        [FINDING_PINNED] = "pinned",
        [FINDING_DEADLOCK] = "deadlock",
    };
    return names[id];
}

/* The rules ask for wall wherever it would show the most. */
static struct finding_view view_that_exists(const struct evidence *evidence, struct finding_view view)
{
    bool has_wall = evidence->has_event[EVENT_WALL];
    if (view.pool && strcmp(view.pool, OTHER_THREADS) == 0)
        view.pool = NULL;
    if (evidence->has_event[view.event] || (view.event == EVENT_LOCK && has_wall))
        return view;
    view.event = EVENT_KERNEL;
    while (view.event + 1 < EVENT_TYPE_COUNT && !evidence->has_event[view.event])
        view.event++;
    view.pool = NULL;
    return view;
}

static struct finding *find(const struct evidence *evidence)
{
    struct suspicion *suspicions = NULL;
    struct finding *findings = NULL;
    suspect_deadlocks(evidence, &suspicions);
    suspect_pauses(evidence, &suspicions);
    suspect_pools(evidence, &suspicions);
    suspicions_rank(&suspicions);
    for (size_t i = 0; i < arrlenu(suspicions); i++) {
        struct finding finding = suspicions[i].finding;
        finding.from = bins_time(&evidence->bins, suspicions[i].window.from);
        finding.to = bins_time(&evidence->bins, suspicions[i].window.to);
        finding.view = view_that_exists(evidence, finding.view);
        arrput(findings, finding);
        arrfree(suspicions[i].spells);
    }
    arrfree(suspicions);
    return findings;
}

static int compare_splits(const void *a, const void *b)
{
    const struct pool_split *first = a, *second = b;
    int order = COMPARE(second->serves_requests, first->serves_requests);
    order = order ? order : COMPARE(second->active_ms, first->active_ms);
    return order ? order : strcmp(first->name, second->name);
}

static struct pool_split *split(const struct evidence *evidence)
{
    struct pool_split *splits = NULL;
    for (size_t i = 0; i < hmlenu(evidence->pools); i++) {
        const struct pool *pool = evidence->pools[i].value;
        struct pool_split split = { pool->name,
                                    pool->threads,
                                    pool->serves_requests,
                                    pool->runs_own_code,
                                    pool->threads == 1 && !pool->is_virtual ? pool->first_thread : NULL,
                                    .active_ms =
                                        pool_busy_ms(pool, (struct window){ 0, evidence->bins.count }) };
        memcpy(split.ms, pool->ms, sizeof(split.ms));
        if (pool->threads)
            arrput(splits, split);
    }
    arrsort(splits, compare_splits);
    return splits;
}

static int compare_waits(const void *a, const void *b)
{
    const struct long_wait *first = a, *second = b;
    int order = COMPARE(second->span.length, first->span.length);
    return order ? order : COMPARE(first->span.start, second->span.start);
}

/* One for each method and kind, since the threads of a convoy all have the same. */
static struct long_wait *longest_waits(const struct evidence *evidence)
{
    struct long_wait *all = NULL, *longest = NULL;
    for (size_t i = 0; i < arrlenu(evidence->spots); i++) {
        const struct spot *spot = evidence->spots[i];
        if (spot->longest.span.length >= LONG_WAIT_MIN && spot->longest.method && spot_can_lose_time(spot) &&
            (spot->key.pool->serves_requests || !evidence->serves_requests || spot->key.state == STATE_LOCK))
            arrput(all, spot->longest);
    }
    arrsort(all, compare_waits);
    for (size_t i = 0; i < arrlenu(all) && arrlen(longest) < LONG_WAITS_MAX; i++) {
        bool is_new = true;
        for (size_t j = 0; j < arrlenu(longest); j++)
            is_new &= longest[j].method != all[i].method || longest[j].state != all[i].state;
        if (is_new)
            arrput(longest, all[i]);
    }
    arrfree(all);
    return longest;
}

static const char **list_unjudged(const struct evidence *evidence)
{
    const bool *has = evidence->has_event;
    const char **list = NULL;
    bool has_coarse = false;
    for (size_t i = 0; i < arrlenu(evidence->pauses); i++)
        has_coarse |= evidence->pauses[i].seen.is_coarse;
    if (!has[EVENT_WALL] && !has[EVENT_KERNEL])
        arrput(list, "The use of the CPU: the recording has neither cpu nor wall. Record with -e cpu,wall.");
    if (!has[EVENT_WALL])
        arrput(list, has[EVENT_LOCK]
                         ? "Waits other than for locks, and the CPU queue and quota: the recording "
                           "lacks wall. Record with -e cpu,wall."
                         : "Locks, deadlocks, the network, disks, other waits, and the CPU queue and "
                           "quota: the recording lacks wall. Record with -e cpu,wall.");
    if ((has[EVENT_WALL] || has[EVENT_LOCK]) && !evidence->has_wait_kinds)
        arrput(list,
               "The holders of locks, deadlocks, and waits other than for locks: an earlier release made "
               "the recording, and did not tell them from idle time. Record again.");
    if (!evidence->has_timeline)
        arrput(list, "Garbage collection and other pauses: the recording does not have them. Record again.");
    bool has_allocators = evidence->gauged.cells || has[EVENT_ALLOC];
    if (evidence->has_timeline && !has_allocators)
        arrput(list, "Who allocates: the range has no readings of the gauges.");
    if (evidence->is_partial)
        arrput(list, "The threads and stacks that the selection leaves out, and whether other processes had "
                     "the CPUs. Shares are of what is selected.");
    if (has_coarse)
        arrput(list,
               "Single pauses: they come from the JVM's counters, which give only sums and rough times.");
    if (evidence->bins.end - evidence->bins.start < SHORTEST_RECORDING)
        arrput(list, "Anything but a gross problem: the range is shorter than two seconds.");
    return list;
}

struct verdict judge_evidence(const struct evidence *evidence)
{
    const struct bins *bins = &evidence->bins;
    struct verdict verdict = { .from = MAX(evidence->first_time, bins->start),
                               .to = MIN(evidence->last_time, bins->end),
                               find(evidence),
                               split(evidence),
                               longest_waits(evidence),
                               .unjudged = list_unjudged(evidence) };
    for (size_t i = 0; i < arrlenu(evidence->pauses); i++)
        arrput(verdict.pauses, evidence->pauses[i].seen);
    verdict.growths = growth_find(evidence->memory, verdict.pauses);
    stalled_pools_note(evidence, &verdict);
    return verdict;
}

void verdict_free(struct verdict *verdict)
{
    for (size_t i = 0; i < arrlenu(verdict->findings); i++) {
        free(verdict->findings[i].headline);
        free(verdict->findings[i].detail);
    }
    for (size_t i = 0; i < arrlenu(verdict->growths); i++)
        free(verdict->growths[i].headline);
    arrfree(verdict->growths);
    arrfree(verdict->findings);
    arrfree(verdict->pools);
    arrfree(verdict->long_waits);
    arrfree(verdict->pauses);
    arrfree(verdict->unjudged);
}
