#include "attach/hotspot/threads/thread_state.h"

#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"
#include "attach/hotspot/threads/class_init.h"

/* The bits of a thread's status are JVMTI's. */
enum {
    TERMINATED = 0x2,
    RUNNABLE = 0x4,
    WAITS_FOR_EVER = 0x10,
    WAITS_FOR_A_TIME = 0x20,
    IN_OBJECT_WAIT = 0x100,
    PARKED = 0x200,
    BLOCKED = 0x400,
};

static int64_t find_field(const struct thread_states *states, uint64_t class, const char *name)
{
    return java_classes_field(states->threads->memory, &states->threads->layout, class, name);
}

static void find_holder_fields(struct thread_states *states, uint64_t class)
{
    states->status = find_field(states, class, "threadStatus");
    states->daemon = find_field(states, class, "daemon");
}

void thread_states_init(struct thread_states *states, struct java_threads *threads)
{
    *states = (struct thread_states){ threads, { threads }, { threads } };
    states->holder = find_field(states, threads->thread_class, "holder");
    states->blocker = find_field(states, threads->thread_class, "parkBlocker");
    find_holder_fields(states, threads->thread_class);
}

void thread_states_free(struct thread_states *states)
{
    lock_owners_free(&states->owners);
    lock_classes_free(&states->classes);
}

static const char *name_of(uint64_t status)
{
    return status & BLOCKED            ? "BLOCKED"
           : status & WAITS_FOR_EVER   ? "WAITING"
           : status & WAITS_FOR_A_TIME ? "TIMED_WAITING"
           : status & RUNNABLE         ? "RUNNABLE"
           : status & TERMINATED       ? "TERMINATED"
                                       : "NEW";
}

static bool name_lock(const char *name, enum lock_use use, struct thread_state *state)
{
    if (name) {
        stpcpy(state->lock_class, name);
        state->lock_use = use;
    }
    return name != NULL;
}

/* A thread that was notified in Object.wait, and needs the monitor again, has no pending one. */
static void read_monitor(struct thread_states *states, uint64_t thread, bool is_entering,
                         struct thread_state *state)
{
    struct java_threads *threads = states->threads;
    uint64_t monitor =
        is_entering ? jvm_read_number(threads->memory, thread, threads->layout.pending_monitor, 8) : 0;
    if (!monitor)
        monitor = jvm_read_number(threads->memory, thread, threads->layout.waiting_monitor, 8);
    uint64_t object = vm_wait_object(threads, monitor);
    if (!name_lock(lock_classes_name_object(&states->classes, object),
                   is_entering ? LOCK_ENTERING : LOCK_WAITING, state) ||
        !is_entering)
        return;
    uint64_t word = jvm_read_number(threads->memory, monitor, threads->layout.monitor_owner, 8),
             owner = lock_owners_decode(&states->owners, monitor, word, object);
    state->monitor = monitor;
    state->is_owner_pending = !owner && lock_owners_may_lag(&states->owners, monitor);
    if (owner == thread)
        return;
    state->lock_owner = owner ? thread_list_id_of(&threads->list, owner) : 0;
    /* A platform thread that has just let go and ended is not found either. */
    if (owner || jvm_read_number(threads->memory, monitor, threads->layout.monitor_owner, 8) == word)
        state->virtual_owner = lock_owners_virtual_id(&states->owners, word, owner);
}

/* Java calls such a thread RUNNABLE. */
static void read_class_wait(struct thread_states *states, uint64_t thread, struct thread_state *state)
{
    struct java_threads *threads = states->threads;
    if (jvm_read_number(threads->memory, thread, threads->layout.vm_state, 4) !=
        (uint64_t)threads->layout.blocked_state)
        return;
    struct vm_wait wait = vm_wait_read(threads, thread);
    uint64_t class = class_init_find_noted(threads, thread, wait);
    if (!class)
        class = class_init_find_on_stack(threads, thread, wait, 0);
    if (!name_lock(lock_classes_name(&states->classes, class), LOCK_INITIALISING, state))
        return;
    uint64_t owner = jvm_read_number(threads->memory, class, threads->layout.init_thread, 8);
    state->lock_owner = thread_list_id_of(&threads->list, owner);
    state->virtual_owner = java_threads_mounted_id(threads, owner);
}

/* A virtual thread that parks without leaving its carrier has the blocker itself. */
static void read_blocker(struct thread_states *states, uint64_t thread, uint64_t object,
                         struct thread_state *state)
{
    struct java_threads *threads = states->threads;
    const struct java_heap *heap = &threads->heap;
    uint64_t mounted = java_threads_current(threads, thread);
    uint64_t blocker = java_heap_field(heap, mounted ? mounted : object, states->blocker);
    if (!name_lock(lock_classes_name_object(&states->classes, blocker), LOCK_PARKED, state))
        return;
    int64_t field = lock_classes_field(&states->classes, java_heap_class_of(heap, blocker), FIELD_OWNER);
    uint64_t holder = java_heap_field(heap, blocker, field), owner = java_threads_of_object(threads, holder);
    if (owner)
        state->lock_owner = thread_list_id_of(&threads->list, owner);
    else
        state->virtual_owner = java_threads_virtual_id(threads, holder);
}

struct state_request {
    struct thread_states *states;
    uint64_t thread;
};

/* The object that has the status of this java.lang.Thread, or 0. */
static uint64_t status_holder(struct thread_states *states, uint64_t object)
{
    const struct java_heap *heap = &states->threads->heap;
    uint64_t holder = states->holder == VM_MISSING ? object : java_heap_field(heap, object, states->holder);
    if (holder && states->status == VM_MISSING)
        find_holder_fields(states, java_heap_class_of(heap, holder));
    return states->status == VM_MISSING ? 0 : holder;
}

static bool read_state(void *context, void *result)
{
    const struct state_request *request = context;
    struct thread_states *states = request->states;
    const struct java_threads *threads = states->threads;
    struct thread_state *state = result;
    uint64_t object = java_threads_object(threads, request->thread), holder = status_holder(states, object);
    if (!holder)
        return false;
    uint64_t status = jvm_read_number(threads->memory, holder, states->status, 4);
    state->name = name_of(status);
    state->is_daemon =
        states->daemon != VM_MISSING && jvm_read_number(threads->memory, holder, states->daemon, 1);
    state->java_id =
        threads->java_id == VM_MISSING ? 0 : jvm_read_number(threads->memory, object, threads->java_id, 8);
    if (status & (BLOCKED | IN_OBJECT_WAIT))
        read_monitor(states, request->thread, status & BLOCKED, state);
    else if (status & PARKED)
        read_blocker(states, request->thread, object, state);
    else if (status & RUNNABLE)
        read_class_wait(states, request->thread, state);
    return true;
}

bool thread_states_read(struct thread_states *states, uint64_t thread, struct thread_state *state)
{
    struct state_request request = { states, thread };
    return java_heap_read_still(&states->threads->heap, read_state, &request, state, sizeof(*state));
}

static bool read_blocked(void *context, void *result)
{
    const struct state_request *request = context;
    struct thread_states *states = request->states;
    uint64_t holder = status_holder(states, java_threads_object(states->threads, request->thread));
    *(bool *)result = holder && jvm_read_number(states->threads->memory, holder, states->status, 4) & BLOCKED;
    return holder != 0;
}

bool thread_states_read_blocked(struct thread_states *states, uint64_t thread, bool *is_blocked)
{
    struct state_request request = { states, thread };
    return java_heap_read_still(&states->threads->heap, read_blocked, &request, is_blocked,
                                sizeof(*is_blocked));
}
