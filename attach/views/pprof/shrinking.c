#include "attach/views/pprof/shrinking.h"

#include "agent/shared/hash_set.h"
#include "attach/base/collections.h"
#include "attach/base/error.h"

/* Stands for the rest of a stack that is cut, which would otherwise count as its caller's own time. */
#define RARE_CALLEES "[rare callees]"

/* The first threshold is this small a part of the total. */
#define FIRST_THRESHOLD_DIVISOR 1000000

/* Most calls have one sample, so a higher threshold takes far more than is needed. The calls that it adds are
 * divided into lots, and only some of those are cut. */
#define LOT_BITS 5
#define LOT_COUNT (1U << LOT_BITS)

static bool fits(const struct pprof_tables *tables, const struct pprof_file *file)
{
    return hmlenu(file->samples) <= UPLOAD_SAMPLES_MAX && pprof_encoded_size(tables, file) <= UPLOAD_SIZE_MAX;
}

/* A sequence comes after the one that it extends, so one pass in order finds them all. */
static uint64_t *find_lineless_chains(struct pprof_tables *tables)
{
    size_t location_count = hmlenu(tables->locations), chain_count = hmlenu(tables->chains);
    uint64_t *locations = must_calloc(location_count + 1, sizeof(*locations)),
             *chains = must_calloc(chain_count + 1, sizeof(*chains));
    for (size_t id = 1; id <= location_count; id++) {
        struct pprof_link link = tables->locations[id - 1].key;
        locations[id] = pprof_tables_location(tables, locations[link.before],
                                              tables->functions[(link.item >> 32) - 1].key, 0);
    }
    for (size_t id = 1; id <= chain_count; id++) {
        struct pprof_link link = tables->chains[id - 1].key;
        chains[id] = pprof_tables_chain(tables, chains[link.before], locations[link.item]);
    }
    free(locations);
    return chains;
}

static void drop_lines(struct pprof_shrinker *shrinker, struct pprof_file *file)
{
    struct pprof_sample *merged = NULL;
    if (!shrinker->lineless_chains)
        shrinker->lineless_chains = find_lineless_chains(shrinker->tables);
    for (size_t i = 0; i < hmlenu(file->samples); i++) {
        struct pprof_sample part = file->samples[i];
        part.key.chain = shrinker->lineless_chains[part.key.chain];
        pprof_samples_add(&merged, part);
    }
    hmfree(file->samples);
    file->samples = merged;
    file->comment = "to fit a server's limits, the lines are left out";
}

static uint64_t caller_of(const struct pprof_tables *tables, uint64_t chain)
{
    return tables->chains[chain - 1].key.before;
}

struct cutter {
    struct pprof_tables *tables;
    struct pprof_sample *whole; /* an stb map */
    uint64_t *weights;          /* by the id of a chain: of the samples that begin with it */
    uint64_t marker;            /* a location */
    uint64_t low, high;         /* a call that weighs less than low is cut, and by lot one below high */
    uint64_t cut_weight;
};

/* The beginning of chain that ends in its first call below threshold, or 0. */
static uint64_t first_rare_call(const struct cutter *cutter, uint64_t chain, uint64_t threshold)
{
    uint64_t rare = 0;
    for (; chain && cutter->weights[chain] < threshold; chain = caller_of(cutter->tables, chain))
        rare = chain;
    return rare;
}

/* Replaces the samples of file, and returns whether it then fits. */
static bool try_cutting(struct cutter *cutter, unsigned lots, struct pprof_file *file)
{
    hmfree(file->samples);
    cutter->cut_weight = 0;
    for (size_t i = 0; i < hmlenu(cutter->whole); i++) {
        struct pprof_sample part = cutter->whole[i];
        uint64_t rare = first_rare_call(cutter, part.key.chain, cutter->high);
        if (hash_slot(rare, LOT_BITS) >= lots)
            rare = first_rare_call(cutter, part.key.chain, cutter->low);
        if (rare) {
            part.key.chain =
                pprof_tables_chain(cutter->tables, caller_of(cutter->tables, rare), cutter->marker);
            cutter->cut_weight += part.weight;
        }
        pprof_samples_add(&file->samples, part);
    }
    return fits(cutter->tables, file);
}

static void cut_rare_calls(struct pprof_tables *tables, struct pprof_file *file)
{
    struct cutter cutter = { tables, file->samples, must_calloc(hmlenu(tables->chains) + 1, sizeof(uint64_t)),
                             pprof_tables_location(tables, 0, (struct pprof_function_key){ RARE_CALLEES, "" },
                                                   0) };
    uint64_t total = 0;
    for (size_t i = 0; i < hmlenu(cutter.whole); i++) {
        for (uint64_t chain = cutter.whole[i].key.chain; chain; chain = caller_of(tables, chain))
            cutter.weights[chain] += cutter.whole[i].weight;
        total += cutter.whole[i].weight;
    }
    file->samples = NULL;
    cutter.high = total / FIRST_THRESHOLD_DIVISOR + 2;
    while (!try_cutting(&cutter, LOT_COUNT, file) && cutter.high <= total) {
        cutter.low = cutter.high;
        cutter.high *= 2;
    }
    unsigned enough = LOT_COUNT;
    for (unsigned step = LOT_COUNT / 2; step > 0; step /= 2)
        if (try_cutting(&cutter, enough - step, file))
            enough -= step;
    try_cutting(&cutter, enough, file);
    file->comment = pprof_tables_text(
        tables,
        TEXT("%s, and the lightest calls are merged into " RARE_CALLEES ", which has %.1f%%", file->comment,
             total ? 100.0 * (double)cutter.cut_weight / (double)total : 0),
        false);
    hmfree(cutter.whole);
    free(cutter.weights);
}

void pprof_shrink_to_fit(struct pprof_shrinker *shrinker, struct pprof_file *file)
{
    if (fits(shrinker->tables, file))
        return;
    drop_lines(shrinker, file);
    if (!fits(shrinker->tables, file))
        cut_rare_calls(shrinker->tables, file);
}

void pprof_shrinker_free(struct pprof_shrinker *shrinker)
{
    free(shrinker->lineless_chains);
}
