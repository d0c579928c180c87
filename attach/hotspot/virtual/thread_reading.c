#include "attach/hotspot/virtual/thread_reading.h"

#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/hotspot/virtual/stack_chunks.h"
#include "attach/hotspot/virtual/virtual_locks.h"

/* What is read ahead of a thread, of any other object, and of a stack. */
#define THREAD_BYTES 224
#define OBJECT_BYTES 56
#define STACK_BYTES 65536

/* Asks for what this field of each object leads to. */
static void want_field(struct virtual_threads *threads, const uint64_t *objects, size_t count,
                       enum jdk_field field)
{
    for (size_t i = 0; i < count; i++)
        heap_snapshot_want(
            threads->snapshot,
            java_heap_guess(threads->copied.heap, jdk_number(&threads->copied, objects[i], field)),
            OBJECT_BYTES);
}

static void follow_all(struct virtual_threads *threads, const uint64_t *objects, size_t count,
                       enum jdk_field field, uint64_t *targets)
{
    for (size_t i = 0; i < count; i++)
        targets[i] = jdk_follow(&threads->copied, objects[i], field);
}

/* Level by level, so that each level takes one system call. */
void thread_reading_prefetch(struct virtual_threads *threads, const uint64_t *objects, size_t count,
                             enum virtual_detail detail)
{
    size_t mark = heap_snapshot_mark(threads->snapshot);
    uint64_t *level = must_calloc(count + 1, sizeof(*level));
    for (size_t i = 0; i < count; i++)
        heap_snapshot_want(threads->snapshot, objects[i], THREAD_BYTES);
    want_field(threads, objects, count, THREAD_NAME);
    want_field(threads, objects, count, VIRTUAL_CONTINUATION);
    if (detail == VIRTUAL_ALL)
        want_field(threads, objects, count, THREAD_BLOCKER);
    follow_all(threads, objects, count, THREAD_NAME, level);
    want_field(threads, level, count, STRING_VALUE);
    follow_all(threads, objects, count, VIRTUAL_CONTINUATION, level);
    want_field(threads, level, count, CONTINUATION_TAIL);
    follow_all(threads, level, count, CONTINUATION_TAIL, level);
    for (size_t i = 0; i < count && detail != VIRTUAL_NAME_ONLY; i++) {
        struct stack_chunk chunk;
        stack_chunks_locate(&threads->copied, level[i], &chunk);
        heap_snapshot_want(threads->snapshot, chunk.start, MIN(chunk.size, STACK_BYTES));
    }
    free(level);
    heap_snapshot_drop(threads->snapshot, mark);
}

bool thread_reading_identify(struct virtual_threads *threads, uint64_t object, struct thread_reading *reading)
{
    const struct jdk_objects *objects = &threads->copied;
    if (java_heap_class_of(objects->heap, object) != threads->numbers.class)
        return false;
    reading->object = object;
    reading->thread.java_id = jvm_read_number(objects->heap->memory, object, threads->threads->java_id, 8);
    reading->has_scopes = threads->containers.has_scopes && jdk_follow(objects, object, THREAD_SCOPES);
    if (!java_strings_read(&threads->strings, jdk_follow(objects, object, THREAD_NAME), reading->thread.name))
        *reading->thread.name = '\0';
    return true;
}

/* A thread that cannot unmount for a monitor or a class stays RUNNING, and its carrier waits. */
static bool observe_carrier(struct virtual_threads *threads, struct thread_reading *reading)
{
    struct virtual_thread *thread = &reading->thread;
    struct thread_state carrier;
    if (!thread_states_read(&threads->states, thread->carrier, &carrier))
        return false;
    if ((carrier.lock_use == LOCK_NONE && strcmp(carrier.name, "RUNNABLE") == 0) ||
        java_threads_mounted_id(threads->threads, thread->carrier) != thread->java_id)
        return true;
    thread->is_pinned = true;
    thread->is_timed = strcmp(carrier.name, "TIMED_WAITING") == 0;
    thread->state = strcmp(carrier.name, "BLOCKED") == 0 ? VIRTUAL_BLOCKED
                    : carrier.lock_use == LOCK_WAITING || carrier.lock_use == LOCK_INITIALISING
                        ? VIRTUAL_WAITING
                        : VIRTUAL_PARKED;
    reading->lacks_holder = virtual_locks_take_over(threads, &carrier, thread);
    return true;
}

static bool observe(struct virtual_threads *threads, struct thread_reading *reading)
{
    const struct jdk_objects *objects = &threads->copied;
    struct virtual_thread *thread = &reading->thread;
    struct state_meaning meaning = state_numbers_meaning(
        &threads->numbers, (uint32_t)jdk_number(objects, reading->object, VIRTUAL_STATE));
    uint64_t carrier = jdk_follow(objects, reading->object, VIRTUAL_CARRIER);
    reading->has_ended = meaning.traits & TRAIT_HAS_ENDED;
    thread->carrier =
        carrier ? jvm_read_number(objects->heap->memory, carrier, threads->threads->native_thread, 8) : 0;
    thread->is_pinned = meaning.traits & TRAIT_PINNED;
    if (carrier && !thread->is_pinned) {
        thread->state = VIRTUAL_RUNNING;
        bool is_unmounting = meaning.traits & TRAIT_HAS_FRAMES;
        return is_unmounting || observe_carrier(threads, reading);
    }
    thread->state = meaning.state;
    thread->is_timed = meaning.traits & TRAIT_TIMED;
    if (thread->state == VIRTUAL_PARKED)
        virtual_locks_read_blocker(threads, reading->object, thread);
    else if (thread->state == VIRTUAL_BLOCKED || thread->state == VIRTUAL_WAITING)
        reading->lacks_holder = virtual_locks_read_monitor(threads, reading->object, thread);
    if (thread->is_pinned)
        return carrier != 0;
    stack_chunks_copy(objects, stack_chunks_first(objects, reading->object), thread);
    return thread->chunks || !thread->has_all_chunks || !(meaning.traits & TRAIT_HAS_FRAMES);
}

void thread_reading_observe(struct virtual_threads *threads, struct thread_reading *reading)
{
    size_t mark = heap_snapshot_mark(threads->snapshot);
    reading->is_consistent = observe(threads, reading);
    reading->activity = heap_snapshot_since(threads->snapshot, mark);
}

bool thread_reading_is_proved(const struct virtual_threads *threads, const struct thread_reading *reading)
{
    return reading->is_consistent && heap_snapshot_proves(threads->snapshot, reading->activity);
}

void thread_reading_drop_activity(struct thread_reading *reading)
{
    struct virtual_thread known = { reading->thread.java_id, .carrier = reading->thread.carrier };
    stpcpy(known.name, reading->thread.name);
    virtual_thread_free(&reading->thread);
    reading->thread = known;
    reading->has_ended = reading->lacks_holder = false;
}
