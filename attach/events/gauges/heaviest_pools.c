#include "attach/events/gauges/heaviest_pools.h"

#include "attach/base/collections.h"
#include "attach/base/pool_names.h"

/* A name takes twenty reads. So one reading reads only this many, and none for a negligible share. */
#define NAMES_MAX 256
#define NEGLIGIBLE_SHARE 10000

/* A thread can be renamed. Its name is checked each time that it has this share, and otherwise rarely. */
#define WEIGHTY_SHARE 8
#define NAME_READINGS 30

struct ranked_thread {
    struct metered_thread *thread;
};

static int compare_gains(const void *a, const void *b)
{
    const struct ranked_thread *first = a, *second = b;
    return COMPARE(second->thread->gained, first->thread->gained);
}

static bool needs_name(const struct thread_bytes *meter, struct java_threads *threads,
                       struct metered_thread *thread, uint64_t total)
{
    if (!thread->name)
        return true;
    if (thread->gained < total / WEIGHTY_SHARE && meter->readings < thread->named + NAME_READINGS)
        return false;
    if (!java_threads_keeps_name(threads, (struct name_source){ thread->name_root, thread->name_string }))
        return true;
    thread->named = meter->readings;
    return false;
}

/* A name that cannot be read again has more likely been moved by the collector than changed, so it stays. */
static void read_name(const struct thread_bytes *meter, struct java_threads *threads,
                      struct metered_thread *thread)
{
    struct java_thread_name name;
    hmput(threads->list.by_id, thread->id, thread->key);
    bool is_read = java_threads_name(threads, thread->id, &name);
    (void)hmdel(threads->list.by_id, thread->id);
    if (!is_read)
        return;
    free(thread->name);
    free(thread->pool);
    thread->name = must_format("%s", name.text);
    thread->pool = thread_pool_name(name.text);
    thread->name_root = name.source.root;
    thread->name_string = name.source.string;
    thread->named = meter->readings;
}

void heaviest_pools_name_threads(struct thread_bytes *meter, struct java_threads *threads, uint64_t total)
{
    struct ranked_thread *nameless = NULL;
    for (size_t i = 0; i < hmlenu(meter->threads); i++) {
        struct metered_thread *thread = &meter->threads[i];
        if (thread->gained > total / NEGLIGIBLE_SHARE && needs_name(meter, threads, thread, total))
            arrput(nameless, (struct ranked_thread){ thread });
    }
    arrsort(nameless, compare_gains);
    for (size_t i = 0; i < arrlenu(nameless) && i < NAMES_MAX; i++)
        read_name(meter, threads, nameless[i].thread);
    arrfree(nameless);
}

struct pool_sum {
    char *key;
    uint64_t bytes;
    const struct metered_thread *heaviest;
};

void heaviest_pools_find(const struct thread_bytes *meter, struct gauge_reading *reading)
{
    struct pool_sum *sums = NULL;
    for (size_t i = 0; i < hmlenu(meter->threads); i++) {
        const struct metered_thread *thread = &meter->threads[i];
        if (!thread->gained || !thread->name)
            continue;
        if (shgeti(sums, thread->pool) < 0)
            shputs(sums, ((struct pool_sum){ thread->pool, 0, thread }));
        struct pool_sum *sum = shgetp(sums, thread->pool);
        sum->bytes += thread->gained;
        if (thread->gained > sum->heaviest->gained)
            sum->heaviest = thread;
    }
    for (reading->pool_count = 0;
         reading->pool_count < shlenu(sums) && reading->pool_count < READING_POOLS_MAX;) {
        struct pool_sum *most = sums;
        for (size_t i = 1; i < shlenu(sums); i++)
            if (sums[i].bytes > most->bytes)
                most = &sums[i];
        reading->pools[reading->pool_count++] =
            (struct pool_allocation){ most->key, most->heaviest->name, most->bytes };
        most->bytes = 0;
    }
    shfree(sums);
}
