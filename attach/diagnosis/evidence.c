#include "attach/diagnosis/evidence.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/query/thread_pools.h"

#define POOLS_MAX 2048

/* A wait that looks have seen go on counts as one more observation for each such time. */
#define LOOK_WORTH_MS 500.0

/* The pieces of one wait can differ by this much in its start, since each segment has its own clock. */
#define SAME_START (50 * MILLISECOND)

static struct pool *pool_named(struct evidence *evidence, const char *text)
{
    const char *name = stack_reader_intern(evidence->names, text);
    if (hmlenu(evidence->pools) >= POOLS_MAX && hmgeti(evidence->pools, name) < 0)
        name = stack_reader_intern(evidence->names, OTHER_THREADS);
    struct pool *pool = hmget(evidence->pools, name);
    if (!pool) {
        pool = must_calloc(1, sizeof(*pool));
        pool->name = name;
        hmput(evidence->pools, name, pool);
    }
    return pool;
}

/* Some servers rename a thread for each request. It still counts once in each pool. */
static void join_pool(struct seen_thread *thread, struct pool *pool, const struct observation *seen)
{
    if (pool == thread->pool)
        return;
    if (thread->pool)
        hmputs(thread->pool->former_threads, (struct former_thread){ seen->tid });
    thread->pool = pool;
    /* The samples of alloc have ids of their own for the same threads. */
    if (seen->place.activity == ACTIVITY_ALLOCATING || hmgeti(pool->former_threads, seen->tid) >= 0)
        return;
    if (pool->threads++ == 0)
        pool->first_thread = seen->thread;
}

/* The result lasts until the next call. */
static struct seen_thread *thread_of(struct evidence *evidence, const struct observation *seen)
{
    if (hmgeti(evidence->threads, seen->tid) < 0)
        hmputs(evidence->threads, (struct seen_thread){ seen->tid });
    struct seen_thread *thread = hmgetp(evidence->threads, seen->tid);
    if (thread->name == seen->thread)
        return thread;
    char *name = thread_pool_name(seen->thread);
    struct pool *pool = pool_named(evidence, name);
    free(name);
    join_pool(thread, pool, seen);
    pool->is_virtual |= thread_id_is_virtual(seen->tid);
    thread->name = seen->thread;
    return thread;
}

static uint32_t hash_of(const struct spot_key *key)
{
    uint64_t words[sizeof(*key) / sizeof(uint64_t)];
    uint32_t hash = 0;
    memcpy(words, key, sizeof(words));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        hash = index_hash(words[i], hash);
    return hash;
}

static struct spot *spot_of(struct evidence *evidence, const struct seen_thread *thread,
                            const struct observation *seen, struct spot *waiter)
{
    struct spot_key key = { thread->pool, waiter, seen->place, seen->state };
    _Static_assert(sizeof(key) == 7 * sizeof(void *) + 16, "padding would be hashed");
    struct index_search search = index_search(&evidence->spot_index, hash_of(&key));
    struct spot *spot = NULL;
    while (!spot && index_search_next(&search))
        if (memcmp(&evidence->spots[search.index]->key, &key, sizeof(key)) == 0)
            spot = evidence->spots[search.index];
    if (!spot) {
        spot = must_calloc(1, sizeof(*spot));
        *spot = (struct spot){ key, .threads = thread->name };
        index_table_add(&evidence->spot_index, search.hash, (uint32_t)arrlenu(evidence->spots));
        arrput(evidence->spots, spot);
        if (waiter)
            arrput(waiter->holders, spot);
        else
            arrput(thread->pool->spots, spot);
    }
    if (spot->threads != thread->name)
        spot->threads = thread->pool->name;
    return spot;
}

/* A wait that only one look has seen is stored with the mean length of the thread's waits, idle ones
 * included. So only the time between the first look and the last is certain. */
static uint64_t proved_length(const struct timed_observation *sample)
{
    return sample->wait.length && sample->time > sample->wait.start
               ? MIN(sample->time - sample->wait.start, sample->wait.length)
               : 0;
}

static struct amount amount_of(const struct timed_observation *sample)
{
    double length = (double)sample->wait.length / MILLISECOND,
           proved = (double)proved_length(sample) / MILLISECOND,
           span = (double)sample->span.length / MILLISECOND;
    bool is_counted = length > 0 && !thread_id_is_virtual(sample->own.tid);
    return (struct amount){ sample->weight,
                            1 + MIN(proved, span) / LOOK_WORTH_MS,
                            is_counted ? sample->weight / length : 0,
                            length > 0 ? sample->weight : 0,
                            sample->weight * length,
                            sample->weight * proved,
                            proved >= 1 };
}

static void note_longest(struct spot *spot, const struct timed_observation *sample)
{
    uint64_t proved = proved_length(sample),
             length = 2 * proved >= sample->wait.length ? sample->wait.length : proved;
    if (length > spot->longest.span.length)
        spot->longest = (struct long_wait){
            sample->own.thread, sample->own.place.own, sample->own.state, { sample->wait.start, length }
        };
}

/* Most looks leave a given virtual thread out, and a collection hides whether its wait is still the same.
 * So its edge lasts for as long as each look finds the same holder, blocked too. */
static bool continues(const struct lock_edge *edge, const struct timed_observation *sample)
{
    if (edge->holder != sample->holder.tid)
        return false;
    if (MAX(edge->wait_start, sample->wait.start) - MIN(edge->wait_start, sample->wait.start) < SAME_START)
        return true;
    return thread_id_is_virtual(sample->own.tid) && sample->holder.state == STATE_LOCK;
}

static void follow_lock_edge(struct seen_thread *thread, const struct timed_observation *sample,
                             const struct spot *spot)
{
    struct lock_edge *edge = &thread->edge;
    if (sample->own.state != STATE_LOCK && sample->time > edge->to)
        edge->holder = 0;
    if (!sample->holder.tid || !sample->wait.length)
        return;
    if (!continues(edge, sample))
        *edge = (struct lock_edge){ sample->holder.tid, sample->wait.start,
                                    MAX(sample->wait.start, sample->span.start), .spot = spot };
    edge->to = MAX(MAX(edge->to, edge->from), sample->time);
    if (edge->to - edge->from >= thread->longest_edge.to - thread->longest_edge.from)
        thread->longest_edge = *edge;
}

static void add_to_spot(const struct evidence *evidence, struct spot *spot,
                        const struct timed_observation *sample)
{
    time_series_add(&spot->series, &evidence->bins, sample->span, amount_of(sample));
    spot->total += sample->weight;
}

static void add_to_caller(const struct evidence *evidence, struct caller *caller,
                          const struct timed_observation *sample)
{
    time_series_add(&caller->series, &evidence->bins, (struct time_span){ sample->time },
                    (struct amount){ sample->weight });
    caller->total += sample->weight;
}

static void add_callers(const struct evidence *evidence, struct spot *spot,
                        const struct timed_observation *sample)
{
    add_to_caller(evidence, &spot->any_caller, sample);
    for (size_t i = 0; i < CALL_PATH_MAX && sample->path.methods[i]; i++) {
        const char *method = sample->path.methods[i];
        if (hmgeti(spot->callers, method) < 0)
            hmputs(spot->callers, ((struct caller){ method, i }));
        add_to_caller(evidence, hmgetp(spot->callers, method), sample);
    }
}

void evidence_add(struct evidence *evidence, const struct timed_observation *sample)
{
    const struct place *place = &sample->own.place;
    struct seen_thread *thread = thread_of(evidence, &sample->own);
    struct pool *pool = thread->pool;
    struct spot *spot = spot_of(evidence, thread, &sample->own, NULL);
    add_to_spot(evidence, spot, sample);
    if (!evidence->last_time || sample->span.start < evidence->first_time)
        evidence->first_time = sample->span.start;
    evidence->last_time = MAX(evidence->last_time, sample->span.start + MAX(sample->span.length, 1));
    if (place->activity == ACTIVITY_ALLOCATING)
        return;

    pool->ms[sample->own.state] += sample->weight;
    pool->runs_own_code |= place->method != NULL;
    pool->serves_requests |= place->duty == DUTY_REQUEST;
    evidence->serves_requests |= pool->serves_requests;
    if (sample->own.state == STATE_IDLE && thread->last_task)
        thread->last_task->task_has_ended = true;
    if (activity_is_wait(place->activity) || place->activity == ACTIVITY_PINNED) {
        thread->last_task = spot;
        note_longest(spot, sample);
    }
    if (place_calls_backend(place))
        add_callers(evidence, spot, sample);
    follow_lock_edge(thread, sample, spot);
    if (sample->holder.tid) {
        struct observation holder = sample->holder;
        holder.place.activity = ACTIVITY_HOLDING;
        add_to_spot(evidence, spot_of(evidence, thread_of(evidence, &holder), &holder, spot), sample);
    }
}

void evidence_add_reading(struct evidence *evidence, const struct gauge_reading *reading)
{
    const uint64_t *values = reading->values;
    if (values[GAUGE_QUOTA] != GAUGE_UNKNOWN && (!evidence->quota || values[GAUGE_QUOTA] < evidence->quota))
        evidence->quota = values[GAUGE_QUOTA];
    arrput(evidence->memory,
           ((struct memory_reading){ reading->time, values[GAUGE_RSS], values[GAUGE_HEAP_USED],
                                     values[GAUGE_HEAP_KEPT], values[GAUGE_HEAP_MAX], values[GAUGE_ALLOCATED],
                                     values[GAUGE_COMPILE_TIME], values[GAUGE_AGE] }));
    if (reading->since >= reading->time || (!reading->pool_count && values[GAUGE_ALLOCATED] == GAUGE_UNKNOWN))
        return;
    const struct time_span span = { reading->since, reading->time - reading->since };
    time_series_add(&evidence->gauged, &evidence->bins, span,
                    (struct amount){ (double)span.length / MILLISECOND });
    for (size_t i = 0; i < reading->pool_count; i++) {
        const struct pool_allocation *allocation = &reading->pools[i];
        struct pool *pool = pool_named(evidence, allocation->pool);
        time_series_add(&pool->allocated, &evidence->bins, span,
                        (struct amount){ (double)allocation->bytes });
        if (allocation->bytes > pool->top_bytes) {
            pool->top_bytes = allocation->bytes;
            pool->top_allocator = stack_reader_intern(evidence->names, allocation->thread);
        }
    }
}

void evidence_drop_time(struct evidence *evidence)
{
    for (size_t i = 0; i < arrlenu(evidence->spots); i++) {
        struct spot *spot = evidence->spots[i];
        if (spot->key.place.activity == ACTIVITY_ALLOCATING)
            continue;
        time_series_free(&spot->series);
        spot->total = 0;
        spot->longest = (struct long_wait){ 0 };
    }
    for (size_t i = 0; i < hmlenu(evidence->pools); i++) {
        struct pool *pool = evidence->pools[i].value;
        memset(pool->ms, 0, sizeof(pool->ms));
        pool->threads = 0;
        hmfree(pool->former_threads);
    }
    hmfree(evidence->threads);
}

void evidence_free(struct evidence *evidence)
{
    for (size_t i = 0; i < arrlenu(evidence->spots); i++) {
        struct spot *spot = evidence->spots[i];
        time_series_free(&spot->series);
        arrfree(spot->holders);
        for (size_t j = 0; j < hmlenu(spot->callers); j++)
            time_series_free(&spot->callers[j].series);
        hmfree(spot->callers);
        time_series_free(&spot->any_caller.series);
        free(spot);
    }
    for (size_t i = 0; i < hmlenu(evidence->pools); i++) {
        struct pool *pool = evidence->pools[i].value;
        time_series_free(&pool->allocated);
        arrfree(pool->spots);
        hmfree(pool->former_threads);
        free(pool);
    }
    arrfree(evidence->spots);
    index_table_free(&evidence->spot_index);
    hmfree(evidence->pools);
    hmfree(evidence->threads);
    time_series_free(&evidence->gauged);
    arrfree(evidence->pauses);
    arrfree(evidence->memory);
}

static double pool_ms(const struct pool *pool, enum activity activity, struct window window)
{
    double ms = 0;
    for (size_t i = 0; i < arrlenu(pool->spots); i++)
        if (pool->spots[i]->key.place.activity == activity)
            ms += time_series_sum(&pool->spots[i]->series, window).ms;
    return ms;
}

double evidence_ms(const struct evidence *evidence, const struct pool *pool, enum activity activity,
                   struct window window)
{
    double ms = pool ? pool_ms(pool, activity, window) : 0;
    for (size_t i = 0; !pool && i < hmlenu(evidence->pools); i++)
        ms += pool_ms(evidence->pools[i].value, activity, window);
    return ms;
}

bool spot_can_lose_time(const struct spot *spot)
{
    const struct place *place = &spot->key.place;
    const struct pool *pool = spot->key.pool;
    if (place->activity >= ACTIVITY_REST)
        return false;
    if (!activity_is_wait(place->activity) || place->activity == ACTIVITY_LOCK ||
        place->activity == ACTIVITY_DISK || pool->serves_requests)
        return true;
    if (place->duty == DUTY_TIMER || pool->threads < 2)
        return false;
    /* A task can be an endless loop too. Virtual threads are never idle, but show that they end by their
     * number. */
    bool paces = place->activity == ACTIVITY_SLEEP || place->activity == ACTIVITY_RESULT;
    return !paces || spot->task_has_ended || (pool->is_virtual && pool->threads > VIRTUAL_POOL_MAX);
}

double pool_busy_ms(const struct pool *pool, struct window window)
{
    double ms = 0;
    for (size_t i = 0; i < arrlenu(pool->spots); i++)
        if (spot_can_lose_time(pool->spots[i]))
            ms += time_series_sum(&pool->spots[i]->series, window).ms;
    return ms;
}

const struct pool *evidence_main_pool(const struct evidence *evidence, struct window window,
                                      const struct pool *except)
{
    const struct pool *main = NULL;
    double most = 0;
    for (size_t i = 0; i < hmlenu(evidence->pools); i++) {
        const struct pool *pool = evidence->pools[i].value;
        if (evidence->serves_requests ? !pool->serves_requests : !pool->runs_own_code)
            continue;
        double ms = pool == except ? 0 : pool_busy_ms(pool, window);
        if (!main || ms > most) {
            main = pool;
            most = ms;
        }
    }
    return main;
}
