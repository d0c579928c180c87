/* When the memory is full, the least weight that a sample can have is raised. A lighter sample stays with a
 * chance of its weight over that, and then has that weight. So the expected sum of any stack stays the same,
 * and a huge block is neither lost nor doubled. */
#include "attach/events/memory/held_samples.h"

#include <sys/param.h>

#include "attach/base/collections.h"

/* What the map and malloc take for each sample, beyond its entry and its chain. */
#define OVERHEAD 64

/* Doubling a weight must not overflow. */
#define WEIGHT_MAX ((uint64_t)1 << 56)

struct held_sample {
    uint64_t key, time, weight;
    struct sampled_jvm *jvm;
    uint64_t *chain;
    uint32_t chain_size;
    enum event_type event;
    pid_t pid, tid;
};

static size_t size_of(const struct held_sample *sample)
{
    return sizeof(*sample) + sample->chain_size * sizeof(*sample->chain) + OVERHEAD;
}

void held_samples_drop(struct held_samples *held, uint64_t key)
{
    struct held_sample *sample = hmgetp_null(held->samples, key);
    if (!sample)
        return;
    held->size -= size_of(sample);
    free(sample->chain);
    (void)hmdel(held->samples, key);
}

static bool survives_thinning(struct held_samples *held, uint64_t *weight)
{
    if (*weight >= held->least_weight)
        return true;
    bool survives = erand48(held->random) * (double)held->least_weight < (double)*weight;
    *weight = held->least_weight;
    return survives;
}

static void thin(struct held_samples *held)
{
    uint64_t lightest = WEIGHT_MAX;
    for (size_t i = 0; i < hmlenu(held->samples); i++)
        lightest = MIN(lightest, held->samples[i].weight);
    held->least_weight = 2 * MAX(lightest, 1);
    for (size_t i = hmlenu(held->samples); i-- > 0;)
        if (!survives_thinning(held, &held->samples[i].weight) || lightest == WEIGHT_MAX)
            held_samples_drop(held, held->samples[i].key);
}

void held_samples_add(struct held_samples *held, uint64_t key, struct raw_sample sample)
{
    size_t size_max = held->size_max ? held->size_max : HELD_SAMPLES_SIZE_MAX;
    held_samples_drop(held, key);
    /* After a peak that has been freed, there is room for light samples again. */
    if (held->size < size_max / 4)
        held->least_weight = 0;
    if (!survives_thinning(held, &sample.weight))
        return;
    held->sink->name_thread(held->sink, &sample);
    size_t bytes = sample.chain_size * sizeof(*sample.chain);
    struct held_sample copy = { key,
                                sample.time,
                                MIN(sample.weight, WEIGHT_MAX),
                                sample.jvm,
                                memcpy(must_realloc(NULL, bytes), sample.chain, bytes),
                                (uint32_t)sample.chain_size,
                                sample.event,
                                sample.pid,
                                sample.thread.id };
    hmputs(held->samples, copy);
    held->size += size_of(&copy);
    if (held->size <= size_max)
        return;
    while (held->size > size_max / 4 * 3)
        thin(held);
}

void held_samples_scale(struct held_samples *held, uint64_t key, double factor)
{
    struct held_sample *sample = hmgetp_null(held->samples, key);
    if (sample)
        sample->weight = (uint64_t)MIN((double)sample->weight * factor + 0.5, (double)WEIGHT_MAX);
}

size_t held_samples_count(const struct held_samples *held)
{
    return hmlenu(held->samples);
}

static int compare_times(const void *a, const void *b)
{
    const struct held_sample *first = a, *second = b;
    return first->time == second->time ? COMPARE(first->key, second->key)
                                       : COMPARE(first->time, second->time);
}

/* Sorting spoils the map's index, which is not needed again. */
void held_samples_store(struct held_samples *held)
{
    size_t count = hmlenu(held->samples);
    if (count > 0)
        qsort(held->samples, count, sizeof(*held->samples), compare_times);
    for (size_t i = 0; i < count; i++) {
        const struct held_sample *sample = &held->samples[i];
        held->sink->take(held->sink, (struct raw_sample){ .event = sample->event,
                                                          .pid = sample->pid,
                                                          .time = sample->time,
                                                          .jvm = sample->jvm,
                                                          .thread = { sample->tid, .is_named = true },
                                                          .weight = sample->weight,
                                                          .chain = sample->chain,
                                                          .chain_size = sample->chain_size });
    }
    held_samples_free(held);
}

void held_samples_free(struct held_samples *held)
{
    for (size_t i = 0; i < hmlenu(held->samples); i++)
        free(held->samples[i].chain);
    hmfree(held->samples);
    held->size = held->least_weight = 0;
}
