#include "attach/views/pprof/uploads.h"

#include "attach/base/collections.h"
#include "attach/base/error.h"
#include "attach/base/pool_names.h"

/* A program that makes an executor for each job has new pools without end. */
#define POOLS_OF_FAMILY_MAX 8

/* The first threshold is this small a part of the total. */
#define FIRST_THRESHOLD_DIVISOR 1000000

/* The threads of a file, each with its weight, and the name that it is about to get. */
struct thread_label {
    const char *key;
    uint64_t weight;
    const char *new_name;
};

static struct thread_label *list_threads(const struct pprof_sample *samples)
{
    struct thread_label *threads = NULL;
    for (size_t i = 0; i < hmlenu(samples); i++) {
        const char *name = samples[i].key.thread;
        if (hmgeti(threads, name) < 0)
            hmputs(threads, ((struct thread_label){ name, 0, name }));
        hmgetp(threads, name)->weight += samples[i].weight;
    }
    return threads;
}

/* Frees threads. */
static void rename_threads(struct pprof_file *file, struct thread_label *threads)
{
    struct pprof_sample *merged = NULL;
    for (size_t i = 0; i < hmlenu(file->samples); i++) {
        struct pprof_sample part = file->samples[i];
        part.key.thread = hmgetp(threads, part.key.thread)->new_name;
        pprof_samples_add(&merged, part);
    }
    hmfree(threads);
    hmfree(file->samples);
    file->samples = merged;
}

static void name_groups(struct pprof_tables *tables, struct thread_label *threads,
                        char *(*group_of)(const char *))
{
    for (size_t i = 0; i < hmlenu(threads); i++) {
        char *group = group_of(threads[i].key);
        threads[i].new_name = pprof_tables_text(tables, group, true);
        free(group);
    }
}

static void merge_into_pools(struct pprof_tables *tables, struct pprof_file *file)
{
    struct thread_label *threads = list_threads(file->samples);
    name_groups(tables, threads, thread_pool_name);
    rename_threads(file, threads);
}

static void merge_large_families(struct pprof_tables *tables, struct pprof_file *file)
{
    struct thread_label *pools = list_threads(file->samples);
    struct {
        const char *key;
        size_t value;
    } *sizes = NULL;
    name_groups(tables, pools, thread_family_name);
    for (size_t i = 0; i < hmlenu(pools); i++) {
        size_t size = hmget(sizes, pools[i].new_name);
        hmput(sizes, pools[i].new_name, size + 1);
    }
    for (size_t i = 0; i < hmlenu(pools); i++)
        if (hmget(sizes, pools[i].new_name) <= POOLS_OF_FAMILY_MAX)
            pools[i].new_name = pools[i].key;
    hmfree(sizes);
    rename_threads(file, pools);
}

static int heaviest_first(const void *a, const void *b)
{
    const struct thread_label *first = a, *second = b;
    int order = COMPARE(second->weight, first->weight);
    return order ? order : strcmp(first->key, second->key);
}

static void merge_light_pools(struct pprof_tables *tables, struct pprof_file *file)
{
    struct thread_label *pools = list_threads(file->samples), *ranked = NULL;
    for (size_t i = 0; i < hmlenu(pools); i++)
        arrput(ranked, pools[i]);
    arrsort(ranked, heaviest_first);
    for (size_t i = UPLOAD_POOLS_MAX - 1; arrlenu(ranked) > UPLOAD_POOLS_MAX && i < arrlenu(ranked); i++)
        hmgetp(pools, ranked[i].key)->new_name = pprof_tables_text(tables, OTHER_THREADS, true);
    arrfree(ranked);
    rename_threads(file, pools);
}

static bool fits(const struct pprof_tables *tables, const struct pprof_file *file)
{
    return hmlenu(file->samples) <= UPLOAD_SAMPLES_MAX && pprof_encoded_size(tables, file) <= UPLOAD_SIZE_MAX;
}

static uint64_t caller_of(const struct pprof_tables *tables, uint64_t chain)
{
    return tables->chains[chain - 1].key.before;
}

struct cutter {
    struct pprof_tables *tables;
    struct pprof_sample *whole; /* an stb map */
    uint64_t *weights;          /* by the id of a chain: of the samples that begin with it */
    uint64_t *kept;             /* for each sample, the beginning of its chain that is left */
    uint64_t marker;            /* a location */
};

/* Cuts each stack at its first call that weighs less than threshold, which only grows from call to call. The
 * frames that stay keep their totals. The marker keeps the rest from counting as their own time. Returns the
 * weight of the stacks that are cut. */
static uint64_t cut_rare_calls(const struct cutter *cutter, uint64_t threshold, struct pprof_sample **samples)
{
    uint64_t cut_weight = 0;
    for (size_t i = 0; i < hmlenu(cutter->whole); i++) {
        struct pprof_sample part = cutter->whole[i];
        uint64_t *kept = &cutter->kept[i];
        while (*kept && cutter->weights[*kept] < threshold)
            *kept = caller_of(cutter->tables, *kept);
        if (*kept != part.key.chain) {
            part.key.chain = pprof_tables_chain(cutter->tables, *kept, cutter->marker);
            cut_weight += part.weight;
        }
        pprof_samples_add(samples, part);
    }
    return cut_weight;
}

static void cut_until_it_fits(struct pprof_tables *tables, struct pprof_file *file)
{
    struct cutter cutter = { tables, file->samples, must_calloc(hmlenu(tables->chains) + 1, sizeof(uint64_t)),
                             must_calloc(hmlenu(file->samples) + 1, sizeof(uint64_t)),
                             pprof_tables_location(tables, 0, (struct pprof_function_key){ RARE_CALLEES, "" },
                                                   0) };
    uint64_t total = 0, cut_weight;
    for (size_t i = 0; i < hmlenu(cutter.whole); i++) {
        cutter.kept[i] = cutter.whole[i].key.chain;
        for (uint64_t chain = cutter.kept[i]; chain; chain = caller_of(tables, chain))
            cutter.weights[chain] += cutter.whole[i].weight;
        total += cutter.whole[i].weight;
    }
    file->samples = NULL;
    uint64_t threshold = total / FIRST_THRESHOLD_DIVISOR + 1;
    do {
        threshold += threshold / 4 + 1;
        hmfree(file->samples);
        cut_weight = cut_rare_calls(&cutter, threshold, &file->samples);
    } while (threshold <= total && !fits(tables, file));
    file->comment = pprof_tables_text(
        tables,
        TEXT("to fit a server's limits, calls of under %.2g%% are merged into " RARE_CALLEES
             ", which has %.1f%%",
             100.0 * (double)threshold / (double)total, 100.0 * (double)cut_weight / (double)total),
        false);
    hmfree(cutter.whole);
    free(cutter.weights);
    free(cutter.kept);
}

struct pprof_upload *pprof_uploads_make(struct pprof_tables *tables, const struct pprof_sample *samples)
{
    struct pprof_upload *uploads = NULL;
    for (size_t i = 0; i < hmlenu(samples); i++) {
        struct pprof_process process = samples[i].key.process;
        if (hmgeti(uploads, process) < 0)
            hmputs(uploads,
                   ((struct pprof_upload){ process, { .program = *process.main ? process.main : NULL } }));
        pprof_samples_add(&hmgetp(uploads, process)->file.samples, samples[i]);
    }
    for (size_t i = 0; i < hmlenu(uploads); i++) {
        struct pprof_file *file = &uploads[i].file;
        merge_into_pools(tables, file);
        merge_large_families(tables, file);
        merge_light_pools(tables, file);
        if (!fits(tables, file))
            cut_until_it_fits(tables, file);
    }
    return uploads;
}

void pprof_uploads_free(struct pprof_upload *uploads)
{
    for (size_t i = 0; i < hmlenu(uploads); i++)
        hmfree(uploads[i].file.samples);
    hmfree(uploads);
}
