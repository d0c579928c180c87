#include "attach/hotspot/threads/parked_locks.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

#define PLACES_MAX 4096
#define QUEUE_MAX 512

#define READING_LIFETIME MILLISECOND
#define LIFETIME_PER_WAITER (MILLISECOND / 4)

/* A concurrent collector also moves objects within a phase. */
#define CONCURRENT_PLACE_LIFETIME (10 * MILLISECOND)

struct place_key {
    uint64_t lock, phase; /* as in a parking */
};

struct queue_ends {
    uint64_t head, tail;
};

/* Where a lock is by now. */
struct lock_place {
    struct place_key key;
    uint64_t lock, phase, time;
    struct queue_ends ends;
    uint64_t *queued; /* an stb array of the JavaThreads between those */
    uint64_t queue_time;
};

struct request {
    struct thread_states *states;
    uint64_t start, class; /* a thread's root, a lock, or the value of its word */
};

static uint64_t follow(struct thread_states *states, uint64_t object, uint64_t class, enum lock_field field)
{
    return java_heap_field(&states->threads->heap, object,
                           lock_classes_field(&states->classes, class, field));
}

static struct lock_word word_of(struct thread_states *states, uint64_t lock, uint64_t class)
{
    int64_t field = lock_classes_field(&states->classes, class, FIELD_OWNER);
    size_t size = states->threads->layout.has_narrow_references ? 4 : 8;
    if (field == VM_MISSING)
        return (struct lock_word){ 0 };
    return (struct lock_word){ lock + (uint64_t)field,
                               jvm_read_number(states->threads->memory, lock, field, size), size };
}

static bool read_blocker(void *context, void *result)
{
    const struct request *request = context;
    struct thread_states *states = request->states;
    const struct java_heap *heap = &states->threads->heap;
    struct parking *parking = result;
    uint64_t object = java_heap_root(heap, request->start),
             blocker = java_heap_field(heap, object, states->blocker),
             class = java_heap_class_of(heap, blocker), lock = follow(states, blocker, class, FIELD_LOCK);
    parking->is_condition = lock != 0;
    parking->lock = lock ? lock : blocker;
    parking->class = lock ? java_heap_class_of(heap, lock) : class;
    parking->owner = lock ? 0 : word_of(states, blocker, class).value;
    return object != 0;
}

static struct queue_ends ends_of(struct thread_states *states, uint64_t lock, uint64_t class)
{
    uint64_t tail = follow(states, lock, class, FIELD_TAIL);
    return (struct queue_ends){ tail ? follow(states, lock, class, FIELD_HEAD) : 0, tail };
}

struct queue {
    struct queue_ends ends;
    size_t count;
    uint64_t threads[QUEUE_MAX];
};

static bool read_queue(void *context, void *result)
{
    const struct request *request = context;
    struct thread_states *states = request->states;
    const struct java_threads *threads = states->threads;
    struct queue *queue = result;
    queue->ends = ends_of(states, request->start, request->class);
    uint64_t node = queue->ends.tail, class = java_heap_class_of(&threads->heap, node);
    for (; node && node != queue->ends.head && queue->count < QUEUE_MAX;
         node = follow(states, node, class, FIELD_PREVIOUS)) {
        uint64_t waiter = follow(states, node, class, FIELD_WAITER);
        queue->threads[queue->count++] =
            waiter ? jvm_read_number(threads->memory, waiter, threads->native_thread, 8) : 0;
    }
    return true;
}

static void read_phase(struct parked_locks *locks, uint64_t now)
{
    locks->phase = java_heap_phase(&locks->states->threads->heap);
    locks->phase_time = now;
}

static bool read_in_phase(struct parked_locks *locks, java_heap_reader *read, uint64_t start, uint64_t class,
                          void *result, size_t size)
{
    struct request request = { locks->states, start, class };
    return java_heap_read_in_phase(&locks->states->threads->heap, locks->phase, read, &request, result, size);
}

/* Valid until the next call. */
static struct lock_place *place_of(struct parked_locks *locks, const struct parking *parking)
{
    struct place_key key = { parking->lock, parking->phase };
    if (hmgeti(locks->places, key) < 0) {
        if (hmlenu(locks->places) >= PLACES_MAX)
            parked_locks_free(locks);
        hmputs(locks->places, (struct lock_place){ key });
    }
    return hmgetp(locks->places, key);
}

static void settle(struct lock_place *place, uint64_t lock, uint64_t phase, uint64_t now)
{
    if (place->lock != lock || place->phase != phase) {
        place->ends = (struct queue_ends){ 0 };
        arrclear(place->queued);
    }
    place->lock = lock;
    place->phase = phase;
    place->time = now;
}

/* Finds a lock that may have moved again, through its waiter. */
static bool locate(struct parked_locks *locks, struct lock_place *place, uint64_t root, uint64_t class,
                   uint64_t now)
{
    bool is_concurrent = locks->states->threads->layout.collector != COLLECTOR_PAUSING;
    struct parking found;
    if (locks->phase.is_paused)
        return false;
    if (place->lock && place->phase == locks->phase.number &&
        (!is_concurrent || now < place->time + CONCURRENT_PLACE_LIFETIME))
        return true;
    if (!read_in_phase(locks, read_blocker, root, 0, &found, sizeof(found)) || found.class != class)
        return false;
    settle(place, found.lock, locks->phase.number, now);
    return true;
}

/* No node is used twice, so a queue with the same ends is the same. */
static bool renew_queue(struct parked_locks *locks, struct lock_place *place, uint64_t class, uint64_t now)
{
    struct queue queue;
    queue.ends = ends_of(locks->states, place->lock, class);
    queue.count = 0;
    place->queue_time = now;
    if (queue.ends.head == place->ends.head && queue.ends.tail == place->ends.tail)
        return true;
    if (queue.ends.head != queue.ends.tail &&
        !read_in_phase(locks, read_queue, place->lock, class, &queue, sizeof(queue)))
        return false;
    place->ends = queue.ends;
    arrclear(place->queued);
    for (size_t i = 0; i < queue.count; i++)
        arrput(place->queued, queue.threads[i]);
    return true;
}

static bool is_queued(const struct lock_place *place, uint64_t thread)
{
    for (size_t i = 0; i < arrlenu(place->queued); i++)
        if (place->queued[i] == thread)
            return true;
    return false;
}

bool parked_locks_read(struct parked_locks *locks, uint64_t thread, uint64_t root, uint64_t now,
                       struct parking *parking)
{
    read_phase(locks, now);
    if (!read_in_phase(locks, read_blocker, root, 0, parking, sizeof(*parking)))
        return false;
    if (!parking->lock)
        return true;
    parking->phase = locks->phase.number;
    struct lock_place *place = place_of(locks, parking);
    settle(place, parking->lock, parking->phase, now);
    if (!parking->is_condition)
        return true;
    if (!renew_queue(locks, place, parking->class, now))
        return false;
    parking->is_signalled = is_queued(place, thread);
    if (parking->is_signalled)
        parking->owner = word_of(locks->states, parking->lock, parking->class).value;
    return true;
}

bool parked_locks_is_signalled(struct parked_locks *locks, uint64_t thread, uint64_t root,
                               const struct parking *parking, uint64_t now)
{
    struct lock_place *place = place_of(locks, parking);
    if (now >= place->queue_time + READING_LIFETIME + LIFETIME_PER_WAITER * arrlenu(place->queued)) {
        if (now >= locks->phase_time + READING_LIFETIME)
            read_phase(locks, now);
        if (!locate(locks, place, root, parking->class, now) ||
            !renew_queue(locks, place, parking->class, now))
            return false;
    }
    return is_queued(place, thread);
}

bool parked_locks_read_word(struct parked_locks *locks, uint64_t root, const struct parking *parking,
                            uint64_t now, struct lock_word *word)
{
    struct lock_place *place = place_of(locks, parking);
    read_phase(locks, now);
    bool is_located = locate(locks, place, root, parking->class, now);
    *word = place->lock ? word_of(locks->states, place->lock, parking->class) : (struct lock_word){ 0 };
    return is_located;
}

static bool read_owner(void *context, void *result)
{
    const struct request *request = context;
    const struct java_threads *threads = request->states->threads;
    *(uint64_t *)result = java_threads_of_object(threads, java_heap_decode(&threads->heap, request->start));
    return true;
}

uint64_t parked_locks_owner(struct parked_locks *locks, struct lock_word word)
{
    uint64_t owner;
    return read_in_phase(locks, read_owner, word.value, 0, &owner, sizeof(owner)) ? owner : 0;
}

static bool read_virtual_owner(void *context, void *result)
{
    const struct request *request = context;
    const struct java_threads *threads = request->states->threads;
    *(uint64_t *)result = java_threads_virtual_id(threads, java_heap_decode(&threads->heap, request->start));
    return true;
}

uint64_t parked_locks_virtual_owner(struct parked_locks *locks, struct lock_word word)
{
    uint64_t id;
    return read_in_phase(locks, read_virtual_owner, word.value, 0, &id, sizeof(id)) ? id : 0;
}

void parked_locks_free(struct parked_locks *locks)
{
    for (size_t i = 0; i < hmlenu(locks->places); i++)
        arrfree(locks->places[i].queued);
    hmfree(locks->places);
}
