#include "attach/hotspot/virtual/virtual_threads.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/virtual/thread_reading.h"
#include "attach/hotspot/virtual/virtual_locks.h"

struct virtual_threads *virtual_threads_create(struct java_threads *java)
{
    struct virtual_threads *threads = must_calloc(1, sizeof(*threads));
    threads->threads = threads->containers.threads = java;
    threads->numbers.threads = threads->fields.threads = java;
    uint64_t seed = clock_now();
    memcpy(threads->history.seed, &seed, sizeof(threads->history.seed));
    return threads;
}

void virtual_threads_free(struct virtual_threads *threads)
{
    if (!threads)
        return;
    virtual_scan_free(threads->holder_search);
    virtual_locks_forget(threads);
    thread_states_free(&threads->states);
    heap_snapshot_free(threads->snapshot);
    known_places_free(&threads->places);
    jdk_fields_free(&threads->fields);
    arrfree(threads->initialising);
    free(threads);
}

bool virtual_threads_exist(struct virtual_threads *threads)
{
    return state_numbers_exist(&threads->numbers);
}

bool virtual_threads_begin(struct virtual_threads *threads)
{
    struct java_threads *java = threads->threads;
    if (!threads->snapshot) {
        thread_states_init(&threads->states, java);
        threads->snapshot = heap_snapshot_create(&java->heap);
        threads->live = (struct jdk_objects){ &java->heap, &threads->fields };
        threads->copied = (struct jdk_objects){ heap_snapshot_heap(threads->snapshot), &threads->fields };
        threads->strings = java->strings;
        threads->strings.heap = threads->copied.heap;
    }
    virtual_locks_forget(threads);
    return state_numbers_load(&threads->numbers) && heap_snapshot_begin(threads->snapshot);
}

enum virtual_mount virtual_threads_mounted(struct virtual_threads *threads, uint64_t carrier,
                                           enum virtual_detail detail, struct virtual_thread *thread)
{
    if (!virtual_threads_exist(threads))
        return MOUNT_NONE;
    if (!virtual_threads_begin(threads))
        return MOUNT_UNSURE;
    struct heap_snapshot *snapshot = threads->snapshot;
    const struct java_heap *heap = threads->copied.heap;
    struct thread_reading reading = { 0 };
    uint64_t object = java_heap_root(heap, java_heap_handle(heap, carrier, heap->layout->virtual_thread));
    bool is_mounted = thread_reading_identify(threads, object, &reading);
    struct read_span identity = heap_snapshot_since(snapshot, 0);
    if (is_mounted && detail == VIRTUAL_ALL)
        thread_reading_observe(threads, &reading);
    virtual_thread_free(&reading.thread); /* it has chunks if it has just left the carrier */
    bool is_sure = heap_snapshot_end(snapshot) && heap_snapshot_proves(snapshot, identity);
    if (!is_sure || !is_mounted)
        return is_sure ? MOUNT_NONE : MOUNT_UNSURE;
    if (detail == VIRTUAL_ALL &&
        (!thread_reading_is_proved(threads, &reading) || reading.thread.carrier != carrier))
        thread_reading_drop_activity(&reading);
    *thread = reading.thread;
    thread->carrier = carrier;
    thread->weight = 1;
    if (thread->state == VIRTUAL_UNKNOWN)
        thread->state = VIRTUAL_RUNNING;
    return MOUNT_FOUND;
}

struct parallelism_request {
    struct virtual_threads *threads;
    uint64_t carrier;
};

static bool read_parallelism(void *context, void *result)
{
    const struct parallelism_request *request = context;
    struct java_threads *java = request->threads->threads;
    const struct jdk_objects objects = { &java->heap, &request->threads->fields };
    uint64_t pool = jdk_follow(&objects, java_threads_object(java, request->carrier), CARRIER_POOL);
    *(uint32_t *)result = (uint32_t)jdk_number(&objects, pool, POOL_PARALLELISM);
    return pool != 0;
}

uint32_t virtual_threads_parallelism(struct virtual_threads *threads, uint64_t carrier)
{
    struct parallelism_request request = { threads, carrier };
    uint32_t count = 0;
    return java_heap_read_still(&threads->threads->heap, read_parallelism, &request, &count, sizeof(count))
               ? count
               : 0;
}

static bool prove_owner(struct virtual_threads *threads, struct virtual_owner *owner)
{
    if (!heap_snapshot_end(threads->snapshot) || !owner->virtual_id)
        *owner = (struct virtual_owner){ 0 };
    return owner->virtual_id != 0;
}

bool virtual_threads_holder(struct virtual_threads *threads, uint64_t monitor, struct virtual_owner *owner)
{
    *owner = (struct virtual_owner){ 0 };
    if (!virtual_threads_exist(threads) || !virtual_threads_begin(threads))
        return false;
    virtual_locks_find_holder(threads, monitor, owner);
    return prove_owner(threads, owner);
}

bool virtual_threads_lock_owner(struct virtual_threads *threads, struct lock_word word,
                                struct virtual_owner *owner)
{
    *owner = (struct virtual_owner){ 0 };
    if (!virtual_threads_exist(threads) || !virtual_threads_begin(threads))
        return false;
    virtual_locks_name_owner(threads, java_heap_decode(threads->live.heap, word.value), owner);
    return prove_owner(threads, owner);
}
