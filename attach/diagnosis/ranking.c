/* Ranks by the thread time lost, with causes before their symptoms. */
#include <math.h>

#include "attach/base/collections.h"
#include "attach/diagnosis/suspicion.h"

#define SUSPICIONS_MAX 200 /* since each pair is compared */
#define CHAIN_MAX 4

/* A quota's period is usually 100 ms, and a stay in a CPU's queue is shorter. */
#define STRETCHED_WAIT_MS 150

enum relation {
    UNRELATED,
    GOES_BEFORE, /* the symptom stays a finding */
    EXPLAINS,    /* the symptom is dropped */
};

static int size_of(const struct suspicion *suspicion)
{
    int size = 0;
    for (size_t i = 0; i < arrlenu(suspicion->spells); i++)
        size += suspicion->spells[i].to - suspicion->spells[i].from;
    return size;
}

/* A steady problem is no cause of one that comes and goes, and two that take turns have nothing to do with
 * each other. */
static bool coincide(const struct suspicion *cause, const struct suspicion *symptom)
{
    const struct window *a = cause->spells, *b = symptom->spells;
    int overlap = 0;
    for (size_t i = 0, j = 0; i < arrlenu(a) && j < arrlenu(b); a[i].to < b[j].to ? i++ : j++)
        overlap += window_overlap(a[i], b[j]);
    return 2 * overlap >= size_of(symptom) && 3 * overlap >= size_of(cause);
}

static bool is_queue(const struct suspicion *suspicion)
{
    return suspicion->finding.id != FINDING_DEADLOCK &&
           (suspicion->activity == ACTIVITY_LOCK || suspicion->activity == ACTIVITY_PERMIT ||
            suspicion->activity == ACTIVITY_RESULT);
}

static bool is_blocked_by(const struct suspicion *waiter, const struct suspicion *other)
{
    return is_queue(waiter) && waiter->blocker && waiter->blocker == other->finding.own_method;
}

/* What stops all threads makes every wait for another thread longer, but only by so much. */
static bool stretches(const struct suspicion *cause, const struct suspicion *symptom, double length_ms)
{
    return activity_is_wait(symptom->activity) && symptom->length_ms <= length_ms &&
           cause->finding.lost_ms >= symptom->finding.lost_ms / 3;
}

static enum relation relate_pause(const struct suspicion *pause, const struct suspicion *symptom)
{
    bool is_culprit = pause->blocker && pause->blocker == symptom->finding.own_method;
    if (symptom->finding.id == FINDING_CPU)
        return is_culprit ? EXPLAINS : UNRELATED;
    if (symptom->finding.id == FINDING_CPU_QUEUE)
        return pause->finding.lost_ms >= symptom->finding.lost_ms / 3 ? EXPLAINS : UNRELATED;
    return stretches(pause, symptom, 3 * pause->length_ms) ? EXPLAINS : UNRELATED;
}

static enum relation relate_cpu(const struct suspicion *cpu, const struct suspicion *symptom)
{
    if (symptom->finding.id == FINDING_CPU_QUEUE)
        return EXPLAINS;
    if (symptom->finding.id == FINDING_THROTTLED)
        return cpu->is_period ? GOES_BEFORE : UNRELATED;
    if (is_blocked_by(symptom, cpu))
        return symptom->activity == ACTIVITY_LOCK ? UNRELATED : GOES_BEFORE;
    return stretches(cpu, symptom, STRETCHED_WAIT_MS / 3.0) ? EXPLAINS : UNRELATED;
}

static enum relation relate_quota(const struct suspicion *quota, const struct suspicion *symptom)
{
    switch (symptom->finding.id) {
    case FINDING_THROTTLED:
        return quota->finding.lost_ms * quota->weight > symptom->finding.lost_ms * symptom->weight
                   ? EXPLAINS
                   : UNRELATED;
    case FINDING_CPU_QUEUE:
        return EXPLAINS;
    case FINDING_CPU:
        if (symptom->is_period)
            return UNRELATED;
        return symptom->finding.method == quota->finding.method ? EXPLAINS : GOES_BEFORE;
    case FINDING_SAFEPOINT:
    case FINDING_GC:
        return symptom->length_ms <= 2 * STRETCHED_WAIT_MS &&
                       quota->finding.lost_ms >= symptom->finding.lost_ms
                   ? GOES_BEFORE
                   : UNRELATED;
    default:
        return stretches(quota, symptom, STRETCHED_WAIT_MS) ? EXPLAINS : UNRELATED;
    }
}

/* A lock that is held across a slow call is the fault, unless the call is usually fast. A pool of connections
 * is meant to be held across calls, so there the slow call is. */
static bool is_backend_to_blame(const struct suspicion *backend, const struct suspicion *queue)
{
    bool is_backend = backend->finding.id == FINDING_NETWORK || backend->finding.id == FINDING_DISK;
    if (!is_backend || !is_blocked_by(queue, backend))
        return false;
    return backend->has_slowed || (queue->activity != ACTIVITY_LOCK && !backend->is_background);
}

static enum relation relate_waits(const struct suspicion *cause, const struct suspicion *symptom)
{
    if (is_backend_to_blame(cause, symptom))
        return GOES_BEFORE;
    if (is_backend_to_blame(symptom, cause))
        return UNRELATED;
    if (is_blocked_by(symptom, cause) && cause->activity == ACTIVITY_LOCK)
        return GOES_BEFORE;
    /* The finding of a queue already says what its holder did. */
    if (is_blocked_by(cause, symptom) && !is_queue(symptom) && !is_blocked_by(symptom, cause) &&
        (cause->activity == ACTIVITY_LOCK || symptom->finding.id != FINDING_CPU))
        return EXPLAINS;
    /* A backend in the same JVM is slow for its callers, not for itself. */
    return cause->finding.id == FINDING_NETWORK && !cause->is_background && symptom->is_background
               ? EXPLAINS
               : UNRELATED;
}

static enum relation relate(const struct suspicion *cause, const struct suspicion *symptom)
{
    if (cause == symptom || symptom->finding.id == FINDING_DEADLOCK)
        return UNRELATED;
    if (cause->finding.id == FINDING_DEADLOCK)
        return symptom->activity == ACTIVITY_LOCK && symptom->finding.own_method == cause->blocker &&
                       symptom->finding.lost_ms <= 2 * cause->finding.lost_ms
                   ? EXPLAINS
                   : GOES_BEFORE;
    if (!coincide(cause, symptom))
        return UNRELATED;
    switch (cause->finding.id) {
    case FINDING_GC:
    case FINDING_SAFEPOINT:
        return relate_pause(cause, symptom);
    case FINDING_CPU:
        return relate_cpu(cause, symptom);
    case FINDING_THROTTLED:
        return relate_quota(cause, symptom);
    case FINDING_CPU_QUEUE:
        return stretches(cause, symptom, STRETCHED_WAIT_MS / 5.0) &&
                       cause->finding.lost_ms >= symptom->finding.lost_ms
                   ? GOES_BEFORE
                   : UNRELATED;
    case FINDING_PINNED:
        return symptom->activity == ACTIVITY_LOCK || symptom->finding.id == FINDING_CPU_QUEUE ? GOES_BEFORE
                                                                                              : UNRELATED;
    default:
        return relate_waits(cause, symptom);
    }
}

static int compare_scores(const void *a, const void *b)
{
    const struct suspicion *first = a, *second = b;
    int order = COMPARE(second->score, first->score);
    return order ? order : strcmp(first->finding.headline, second->finding.headline);
}

static void drop(struct suspicion **suspicions, size_t index)
{
    free((*suspicions)[index].finding.headline);
    free((*suspicions)[index].finding.detail);
    arrfree((*suspicions)[index].spells);
    arrdel(*suspicions, index);
}

/* If the suspicion at index is a symptom, its cause takes its place in the ranking. */
static void merge_into_cause(struct suspicion **suspicions, size_t index)
{
    const struct suspicion *symptom = &(*suspicions)[index];
    for (size_t i = 0; i < arrlenu(*suspicions); i++) {
        struct suspicion *cause = &(*suspicions)[i];
        if (relate(cause, symptom) != EXPLAINS)
            continue;
        cause->score = fmax(cause->score, symptom->score);
        drop(suspicions, index);
        return;
    }
}

void suspicions_rank(struct suspicion **suspicions)
{
    for (size_t i = 0; i < arrlenu(*suspicions); i++)
        (*suspicions)[i].score = (*suspicions)[i].finding.lost_ms * (*suspicions)[i].weight;
    arrsort(*suspicions, compare_scores);
    while (arrlenu(*suspicions) > SUSPICIONS_MAX)
        drop(suspicions, arrlenu(*suspicions) - 1);
    for (size_t i = arrlenu(*suspicions); i-- > 0;)
        merge_into_cause(suspicions, i);

    struct suspicion *all = *suspicions;
    for (int step = 0; step < CHAIN_MAX; step++)
        for (size_t cause = 0; cause < arrlenu(all); cause++)
            for (size_t symptom = 0; symptom < arrlenu(all); symptom++)
                if (all[cause].score <= all[symptom].score &&
                    relate(&all[cause], &all[symptom]) == GOES_BEFORE)
                    all[cause].score = all[symptom].score + 1;
    arrsort(all, compare_scores);
}
