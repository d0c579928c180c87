#include "attach/views/pprof/uploads.h"

#include "attach/base/collections.h"
#include "attach/base/pool_names.h"

/* A program that makes an executor for each job has new pools without end. */
#define POOLS_OF_FAMILY_MAX 8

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

struct pprof_upload *pprof_uploads_make(struct pprof_tables *tables, const struct pprof_sample *samples)
{
    struct pprof_upload *uploads = NULL;
    struct pprof_shrinker shrinker = { tables };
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
        pprof_shrink_to_fit(&shrinker, file);
    }
    pprof_shrinker_free(&shrinker);
    return uploads;
}

void pprof_uploads_free(struct pprof_upload *uploads)
{
    for (size_t i = 0; i < hmlenu(uploads); i++)
        hmfree(uploads[i].file.samples);
    hmfree(uploads);
}
