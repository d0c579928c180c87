#include "attach/events/pauses/late_suspect.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

#define SLOW_REACH (10 * MILLISECOND)

/* Telling each of a few thousand threads takes less. */
#define TELLING_TIME MILLISECOND

/* A thread that shares its CPU is sampled more rarely. */
#define UNSEEN_PERIODS_MAX 3

/* Where the user's part of the chain begins; past its end if it has none. */
static size_t skip_kernel(const struct raw_sample *sample)
{
    size_t at = 0;
    while (at < sample->chain_size && sample->chain[at] != PERF_CONTEXT_USER)
        at++;
    return at;
}

static void set(struct late_suspect *suspect, struct late_suspect values, const uint64_t *chain, size_t size)
{
    values.chain = suspect->chain;
    *suspect = values;
    arrclear(suspect->chain);
    for (size_t i = 0; i < size; i++)
        arrput(suspect->chain, chain[i]);
}

static uint64_t period_of(const struct raw_sample *sample)
{
    const struct perf_event_attr *attr = sample->kernel->fields.attr;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE &&
                    (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
    return is_clock ? sample->weight : 0;
}

/* A safepoint does not wait for native code, nor for the JVM's own threads, which run no generated code. */
void late_suspect_note(struct late_suspect *suspect, const struct code_cache *code,
                       const struct raw_sample *sample, uint64_t stopping)
{
    size_t user = skip_kernel(sample);
    if (sample->time >= stopping + TELLING_TIME && sample->time >= suspect->time &&
        user + 1 < sample->chain_size && code_cache_holds(code, sample->chain[user + 1]))
        set(suspect, (struct late_suspect){ sample->thread.id, sample->time, period_of(sample) },
            sample->chain + user, sample->chain_size - user);
}

/* If the suspect has long been unseen, the rest of the delay was another's, such as a thread's that waited
 * for a CPU. */
struct late_thread late_suspect_judge(const struct late_suspect *suspect, uint64_t asked, uint64_t reached)
{
    uint64_t delay = reached - asked,
             unseen_max = MIN(delay / 2, MAX(delay / 4, UNSEEN_PERIODS_MAX * suspect->period));
    if (!suspect->id || delay < SLOW_REACH || suspect->time > reached || reached - suspect->time > unseen_max)
        return (struct late_thread){ 0 };
    return (struct late_thread){ suspect->id, NULL, suspect->time, suspect->chain, arrlenu(suspect->chain) };
}

void late_suspect_copy(struct late_suspect *to, const struct late_suspect *from)
{
    set(to, *from, from->chain, arrlenu(from->chain));
}

void late_suspect_clear(struct late_suspect *suspect)
{
    arrfree(suspect->chain);
    *suspect = (struct late_suspect){ 0 };
}
