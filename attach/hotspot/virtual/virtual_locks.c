#include "attach/hotspot/virtual/virtual_locks.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"
#include "attach/hotspot/threads/class_init.h"

/* Of a lock's queue, from its end. Beyond that, a signalled waiter still counts as awaiting its condition. */
#define QUEUE_MAX 64
#define LOCK_CLASSES_MAX 4096

/* The JVM does not export ObjectWaiter. The first of these must lead back to the thread. */
#define WAITER_THREAD 24
#define WAITER_MONITOR 32

struct known_lock {
    uint64_t key; /* a blocker, or an ObjectMonitor */
    const char *class;
    struct virtual_owner owner;

    /* For a monitor. */
    bool is_owner_read, lacks_holder, is_class_read;
    const char *initialised_class; /* if it is the lock of that one */
    uint64_t initialiser;          /* a JavaThread */

    /* For a condition. */
    uint64_t lock;
    bool has_waiters;
    uint64_t *queued; /* an stb array of the threads that wait for its lock */
};

/* Valid until the next call. */
static struct known_lock *entry_for(struct virtual_threads *threads, uint64_t key, bool *is_new)
{
    struct known_lock *known = hmgetp_null(threads->locks, key);
    *is_new = !known;
    if (known)
        return known;
    hmputs(threads->locks, (struct known_lock){ key });
    return hmgetp(threads->locks, key);
}

void virtual_locks_name_owner(struct virtual_threads *threads, uint64_t object, struct virtual_owner *owner)
{
    struct java_threads *java = threads->threads;
    if (java_heap_class_of(&java->heap, object) != threads->numbers.class)
        return;
    owner->virtual_id = jvm_read_number(java->memory, object, java->java_id, 8);
    if (!java_strings_read(&java->strings, java_heap_field(&java->heap, object, java->name), owner->name))
        *owner->name = '\0';
    known_places_derive(&threads->places, &threads->live, object, owner->virtual_id);
}

static void take_java_thread(struct virtual_threads *threads, uint64_t thread, struct virtual_owner *owner)
{
    if (!thread)
        return;
    owner->id = thread_list_id_of(&threads->threads->list, thread);
    virtual_locks_name_owner(threads, java_threads_current(threads->threads, thread), owner);
}

static uint64_t follow_live(struct virtual_threads *threads, uint64_t object, uint64_t class,
                            enum lock_field field)
{
    return java_heap_field(threads->live.heap, object,
                           lock_classes_field(&threads->states.classes, class, field));
}

static void read_lock_owner(struct virtual_threads *threads, uint64_t lock, uint64_t class,
                            struct virtual_owner *owner)
{
    const struct java_heap *heap = threads->live.heap;
    int64_t field = lock_classes_field(&threads->states.classes, class, FIELD_OWNER);
    if (field == VM_MISSING)
        return;
    size_t size = java_heap_reference_size(heap);
    owner->word =
        (struct lock_word){ lock + (uint64_t)field, jvm_read_number(heap->memory, lock, field, size), size };
    uint64_t object = java_heap_decode(heap, owner->word.value);
    virtual_locks_name_owner(threads, object, owner);
    uint64_t thread = java_threads_of_object(
        threads->threads, owner->virtual_id ? jdk_follow(&threads->live, object, VIRTUAL_CARRIER) : object);
    owner->id = thread ? thread_list_id_of(&threads->threads->list, thread) : 0;
}

static void read_queue(struct virtual_threads *threads, struct known_lock *condition)
{
    uint64_t class = java_heap_class_of(threads->copied.heap, condition->lock),
             node = follow_live(threads, condition->lock, class, FIELD_TAIL),
             head = node ? follow_live(threads, condition->lock, class, FIELD_HEAD) : 0;
    uint64_t node_class = node == head ? 0 : java_heap_class_of(threads->live.heap, node);
    for (; node && node != head && arrlenu(condition->queued) < QUEUE_MAX;
         node = follow_live(threads, node, node_class, FIELD_PREVIOUS))
        arrput(condition->queued, follow_live(threads, node, node_class, FIELD_WAITER));
}

static const struct known_lock *know_blocker(struct virtual_threads *threads, uint64_t blocker)
{
    bool is_new;
    struct known_lock *known = entry_for(threads, blocker, &is_new);
    if (!is_new)
        return known;
    struct lock_classes *classes = &threads->states.classes;
    uint64_t class = java_heap_class_of(threads->copied.heap, blocker);
    known->class = lock_classes_name(classes, class);
    known->lock =
        java_heap_field(threads->copied.heap, blocker, lock_classes_field(classes, class, FIELD_LOCK));
    if (!known->lock) {
        read_lock_owner(threads, blocker, class, &known->owner);
        return known;
    }
    known->has_waiters = lock_classes_field(classes, class, FIELD_FIRST_WAITER) == VM_MISSING ||
                         follow_live(threads, blocker, class, FIELD_FIRST_WAITER);
    if (known->has_waiters)
        read_queue(threads, known);
    return known;
}

/* Condition.signal moves a waiter to its lock's queue without waking it. */
static bool is_signalled(const struct known_lock *condition, uint64_t thread)
{
    for (size_t i = 0; i < arrlenu(condition->queued); i++)
        if (condition->queued[i] == thread)
            return true;
    return !condition->has_waiters;
}

static void take_lock(const char *class, enum lock_use use, struct virtual_thread *thread)
{
    thread->lock_class = class;
    thread->lock_use = class ? use : LOCK_NONE;
}

void virtual_locks_read_blocker(struct virtual_threads *threads, uint64_t object,
                                struct virtual_thread *thread)
{
    uint64_t blocker = jdk_follow(&threads->copied, object, THREAD_BLOCKER);
    if (!blocker)
        return;
    const struct known_lock *known = know_blocker(threads, blocker);
    thread->is_signalled = known->lock && is_signalled(known, object);
    thread->is_condition = known->lock && !thread->is_signalled;
    if (thread->is_signalled)
        known = know_blocker(threads, known->lock);
    take_lock(known->class, LOCK_PARKED, thread);
    thread->owner = known->owner;
}

bool virtual_locks_find_holder(struct virtual_threads *threads, uint64_t monitor, struct virtual_owner *owner)
{
    const struct thread_layout *layout = &threads->threads->layout;
    struct lock_owners *owners = &threads->states.owners;
    uint64_t word = jvm_read_number(threads->threads->memory, monitor, layout->monitor_owner, 8);
    owner->word = (struct lock_word){ monitor + (uint64_t)layout->monitor_owner, word, 8 };
    if (lock_owners_is_id(owners, word)) {
        uint64_t thread = lock_owners_find_id(owners, word);
        take_java_thread(threads, thread, owner);
        if (!thread || (owner->virtual_id && owner->virtual_id != word))
            *owner = (struct virtual_owner){ word, .word = owner->word };
        return false;
    }
    uint64_t object = vm_wait_object(threads->threads, monitor);
    bool may_be_unmounted = word == ANONYMOUS_OWNER && layout->owner_id != VM_MISSING;
    if (may_be_unmounted)
        virtual_locks_name_owner(
            threads, known_places_find_holder(&threads->places, &threads->containers, &threads->live, object),
            owner);
    if (!owner->virtual_id)
        take_java_thread(threads, lock_owners_decode(owners, monitor, word, object), owner);
    bool lacks_holder = may_be_unmounted && !owner->virtual_id && !owner->id;
    threads->lacks_holder |= lacks_holder;
    return lacks_holder;
}

static struct known_lock *know_monitor(struct virtual_threads *threads, uint64_t monitor)
{
    bool is_new;
    struct known_lock *known = entry_for(threads, monitor, &is_new);
    if (is_new)
        known->class =
            lock_classes_name_object(&threads->states.classes, vm_wait_object(threads->threads, monitor));
    return known;
}

static bool enter_monitor(struct virtual_threads *threads, uint64_t monitor, struct virtual_thread *thread)
{
    struct known_lock *known = know_monitor(threads, monitor);
    if (!known->is_owner_read)
        known->lacks_holder = virtual_locks_find_holder(threads, monitor, &known->owner);
    known->is_owner_read = true;
    take_lock(known->class, LOCK_ENTERING, thread);
    if (known->owner.virtual_id != thread->java_id)
        thread->owner = known->owner;
    return known->lacks_holder;
}

/* A class's lock is an empty int[]. */
static uint64_t find_initialising(struct virtual_threads *threads, uint64_t lock)
{
    struct java_threads *java = threads->threads;
    if (java_heap_array_length(&java->heap, lock) != 0 ||
        strcmp(java_classes_name(java->memory, &java->layout, java_heap_class_of(&java->heap, lock)), "[I") !=
            0)
        return 0;
    for (;;) {
        for (size_t i = 0; i < arrlenu(threads->initialising); i++)
            if (class_init_has_lock(java, threads->initialising[i], lock))
                return threads->initialising[i];
        if (threads->classes_time && clock_now() < threads->classes_time + SECOND)
            return 0;
        arrfree(threads->initialising);
        thread_list_update(&java->list);
        threads->initialising = class_init_find_all(java);
        threads->classes_time = clock_now();
    }
}

static void await_monitor(struct virtual_threads *threads, uint64_t monitor, struct virtual_thread *thread)
{
    const struct java_threads *java = threads->threads;
    struct known_lock *known = know_monitor(threads, monitor);
    if (!known->is_class_read) {
        uint64_t class = find_initialising(threads, vm_wait_object(threads->threads, monitor));
        known->is_class_read = true;
        known->initialised_class = lock_classes_name(&threads->states.classes, class);
        known->initialiser = class ? jvm_read_number(java->memory, class, java->layout.init_thread, 8) : 0;
    }
    take_lock(known->initialised_class ? known->initialised_class : known->class,
              known->initialised_class ? LOCK_INITIALISING : LOCK_WAITING, thread);
    take_java_thread(threads, known->initialiser, &thread->owner);
}

bool virtual_locks_read_monitor(struct virtual_threads *threads, uint64_t object,
                                struct virtual_thread *thread)
{
    const struct java_heap *heap = threads->copied.heap;
    uint64_t waiter = jdk_number(&threads->copied, object, VIRTUAL_WAITER);
    if (!waiter || java_heap_root(heap, jvm_read_number(heap->memory, waiter, WAITER_THREAD, 8)) != object)
        return false;
    uint64_t monitor = jvm_read_number(heap->memory, waiter, WAITER_MONITOR, 8);
    if (thread->state == VIRTUAL_BLOCKED)
        return enter_monitor(threads, monitor, thread);
    await_monitor(threads, monitor, thread);
    return false;
}

bool virtual_locks_take_over(struct virtual_threads *threads, const struct thread_state *carrier,
                             struct virtual_thread *thread)
{
    if (carrier->lock_use == LOCK_ENTERING)
        return enter_monitor(threads, carrier->monitor, thread);
    if (carrier->lock_use == LOCK_NONE)
        return false;
    take_lock(lock_classes_keep(&threads->states.classes, carrier->lock_class), carrier->lock_use, thread);
    take_java_thread(
        threads, carrier->lock_owner ? thread_list_look_up(&threads->threads->list, carrier->lock_owner) : 0,
        &thread->owner);
    if (thread->owner.virtual_id != carrier->virtual_owner)
        thread->owner = (struct virtual_owner){ carrier->virtual_owner };
    return false;
}

void virtual_locks_forget(struct virtual_threads *threads)
{
    for (size_t i = 0; i < hmlenu(threads->locks); i++)
        arrfree(threads->locks[i].queued);
    hmfree(threads->locks);
    if (lock_classes_count(&threads->states.classes) > LOCK_CLASSES_MAX)
        lock_classes_free(&threads->states.classes);
    if (clock_now() >= threads->searches_time + SECOND) {
        threads->searches_time = clock_now();
        lock_owners_retry(&threads->states.owners);
    }
}
