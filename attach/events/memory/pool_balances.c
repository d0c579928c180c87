#include "attach/events/memory/pool_balances.h"

#include <math.h>

#include "attach/base/collections.h"

/* A balance is worked off over about this many samples, and one more for each active thread. */
#define CORRECTION_SAMPLES 2
#define CORRECTION_MAX 2.0

/* Chance explains a balance of up to this many intervals of the recording's, and of the JVM's. */
#define CHANCE_INTERVALS 8
#define CHANCE_JVM_INTERVALS 32

static size_t find_pool(struct pool_balances *balances, const char *thread)
{
    if (!balances->pools)
        sh_new_arena(balances->pools);
    char *name = thread_family_name(thread);
    bool has_room = shlen(balances->pools) < POOLS_MAX || strcmp(thread, VIRTUAL_THREADS) == 0;
    if (!*thread || (!has_room && shgeti(balances->pools, name) < 0)) {
        free(name);
        name = thread_family_name(thread = OTHER_THREADS);
    }
    if (shgeti(balances->pools, name) < 0) {
        struct thread_pool first = { name, must_format("%s", thread) };
        shputs(balances->pools, first);
    }
    ptrdiff_t index = shgeti(balances->pools, name);
    free(name);
    return (size_t)index;
}

/* Bytes without a stack can be from any of the pool's threads, under any name that those have had. */
static void note_name(struct thread_pool *pool, const char *thread)
{
    if (!*thread || pool->has_other_names || strcmp(pool->key, OTHER_THREADS) == 0 ||
        (pool->first_name && strcmp(pool->first_name, thread) == 0))
        return;
    char *name = thread_family_name(thread);
    pool->has_other_names = strcmp(name, pool->key) != 0;
    free(name);
    free(pool->first_name);
    pool->first_name = NULL;
}

static void set_active(struct pool_balances *balances, struct counted_thread *thread, bool is_active)
{
    balances->pools[thread->pool].active += (unsigned)(is_active - thread->is_active);
    thread->is_active = is_active;
}

static void forget(struct pool_balances *balances, struct counted_thread *thread)
{
    int32_t tid = thread->key;
    set_active(balances, thread, false);
    (void)hmdel(balances->threads, tid);
}

/* A thread's first reading is where its count begins, unless the thread is new. Readings can pass each other
 * on their way, so a lower one says nothing; but at a start it means that the id has gone to another thread.
 */
static struct counted_thread *count(struct pool_balances *balances, const struct wire_reading *reading,
                                    const char *name)
{
    name = reading->is_carrier ? VIRTUAL_THREADS : name;
    struct counted_thread *thread = hmgetp_null(balances->threads, reading->tid);
    if (thread && reading->is_new && reading->allocated < thread->allocated) {
        forget(balances, thread);
        thread = NULL;
    }
    if (!thread) {
        struct counted_thread first = { reading->tid, find_pool(balances, name),
                                        reading->is_new ? 0 : reading->allocated };
        hmputs(balances->threads, first);
        thread = hmgetp(balances->threads, reading->tid);
    }
    if (reading->allocated > thread->allocated) {
        balances->pools[thread->pool].balance += (double)(reading->allocated - thread->allocated);
        balances->pools[thread->pool].tid = reading->tid;
        thread->allocated = reading->allocated;
    }
    note_name(&balances->pools[thread->pool], name);
    thread->last_poll = balances->polls;
    set_active(balances, thread, reading->occasion != READ_AT_POLL || thread->allocated != thread->polled);
    if (reading->occasion == READ_AT_POLL)
        thread->polled = thread->allocated;
    return thread;
}

static void write_off(struct pool_balances *balances, struct thread_pool *pool, double kept)
{
    if (pool->balance < kept + 1)
        return;
    const char *name = pool->has_other_names ? OTHER_THREADS
                       : pool->first_name    ? pool->first_name
                                             : pool->key;
    arrput(balances->unsampled,
           ((struct unsampled_bytes){ pool->tid, name, (uint64_t)fmin(pool->balance - kept, 0x1p62) }));
    pool->balance = kept;
}

/* A balance that chance does not explain means that samples are missing. To share it out would move bytes to
 * other stacks. One interval stays for the next sample. */
static void write_off_excess(struct pool_balances *balances, struct thread_pool *pool)
{
    double interval = (double)balances->interval, of_jvm = (double)interval_for_jvm(balances->interval);
    if (pool->balance > interval * (CHANCE_INTERVALS + pool->active) + of_jvm * CHANCE_JVM_INTERVALS)
        write_off(balances, pool, interval);
}

/* A thread that two polls have missed has ended unnoticed, or is one that the JVM hides. */
static void end_poll(struct pool_balances *balances)
{
    for (size_t i = hmlenu(balances->threads); i-- > 0;)
        if (balances->threads[i].last_poll + 2 <= balances->polls)
            forget(balances, &balances->threads[i]);
    for (ptrdiff_t i = 0; i < shlen(balances->pools); i++) {
        struct thread_pool *pool = &balances->pools[i];
        if (balances->has_lost_samples)
            write_off(balances, pool, 0);
        else
            write_off_excess(balances, pool);
    }
    balances->has_lost_samples = false;
    balances->polls++;
}

void pool_balances_read(struct pool_balances *balances, const struct wire_reading *reading, const char *name)
{
    if (reading->occasion == READ_ALL_THREADS) {
        end_poll(balances);
    } else if (reading->occasion == READ_UNSENT) {
        size_t index = find_pool(balances, OTHER_THREADS);
        balances->pools[index].tid = reading->tid;
        balances->pools[index].balance += (double)reading->allocated;
    } else {
        struct counted_thread *thread = count(balances, reading, name);
        if (reading->occasion == READ_AT_END)
            forget(balances, thread);
    }
}

/* Just before a sample, the balance is one interval on average. Each other active thread may have as much
 * that is not counted yet; beyond that, a pool gets no more than it has counted. */
static double correction(const struct pool_balances *balances, const struct thread_pool *pool)
{
    double intervals = pool->balance / (double)balances->interval;
    double factor = 1 + (intervals - 1) / (CORRECTION_SAMPLES + pool->active);
    /* The JVM never tells of the stacks that virtual threads put on the heap, so a balance is normal there.
     */
    if (strcmp(pool->key, VIRTUAL_THREADS) == 0)
        factor = 1;
    return fmax(0, fmin(fmin(factor, CORRECTION_MAX), intervals + pool->active - 1));
}

/* The object's own size is certain. Only the rest of the estimate is corrected. */
uint64_t pool_balances_weigh(struct pool_balances *balances, const struct wire_reading *reading,
                             const char *name, uint64_t size, uint64_t estimate)
{
    if (!reading->allocated)
        return estimate;
    bool has_count = reading->is_new || hmgeti(balances->threads, reading->tid) >= 0;
    size_t index = count(balances, reading, name)->pool;
    if (!has_count)
        return estimate;
    struct thread_pool *pool = &balances->pools[index];
    pool->balance -= (double)size;
    write_off_excess(balances, pool);
    uint64_t rest = (uint64_t)((double)(estimate - size) * correction(balances, pool));
    pool->balance -= (double)rest;
    return size + rest;
}

void pool_balances_settle(struct pool_balances *balances)
{
    for (ptrdiff_t i = 0; i < shlen(balances->pools); i++)
        write_off(balances, &balances->pools[i], 0);
}

void pool_balances_free(struct pool_balances *balances)
{
    for (ptrdiff_t i = 0; i < shlen(balances->pools); i++)
        free(balances->pools[i].first_name);
    shfree(balances->pools);
    hmfree(balances->threads);
    arrfree(balances->unsampled);
}
