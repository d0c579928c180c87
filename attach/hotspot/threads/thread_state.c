#include "attach/hotspot/threads/thread_state.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"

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

#define OWNED_LOCK "java/util/concurrent/locks/AbstractOwnableSynchronizer"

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
    *states = (struct thread_states){ threads, { threads } };
    states->holder = find_field(states, threads->thread_class, "holder");
    states->java_id = find_field(states, threads->thread_class, "tid");
    states->blocker = find_field(states, threads->thread_class, "parkBlocker");
    find_holder_fields(states, threads->thread_class);
}

void thread_states_free(struct thread_states *states)
{
    lock_owners_free(&states->owners);
    hmfree(states->owner_fields);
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

static void append_class_name(const struct java_threads *threads, uint64_t class, char **text)
{
    const char *raw = java_classes_name(threads->memory, &threads->layout, class);
    char name[NAME_PART_MAX + 1];
    append_bytes(text, name, java_class_name(name, raw, strlen(raw)));
}

/* A static synchronized method locks its class's java.lang.Class, which would say little by itself. */
static bool name_lock(const struct java_threads *threads, uint64_t object, char name[JAVA_TEXT_MAX + 1])
{
    const struct jvm_memory *memory = threads->memory;
    uint64_t class = java_heap_class_of(&threads->heap, object), mirrored = 0;
    if (!*java_classes_name(memory, &threads->layout, class))
        return false;
    if (strcmp(java_classes_name(memory, &threads->layout, class), "java/lang/Class") == 0)
        mirrored = jvm_read_number(
            memory, object, (int64_t)jvm_read_number(memory, 0, threads->layout.mirror_class_address, 4), 8);
    char *text = NULL;
    append_class_name(threads, mirrored ? mirrored : class, &text);
    if (mirrored)
        append_bytes(&text, ".class", strlen(".class"));
    escape_name(name, JAVA_TEXT_MAX, text, arrlenu(text), ESCAPE_TEXT);
    arrfree(text);
    return true;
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
    uint64_t object =
        monitor ? java_heap_root(&threads->heap,
                                 java_heap_handle(&threads->heap, monitor, threads->layout.monitor_object))
                : 0;
    if (!object || !name_lock(threads, object, state->lock_class))
        return;
    state->lock_use = is_entering ? LOCK_ENTERING : LOCK_WAITING;
    if (!is_entering || states->skips_monitor_owners)
        return;
    uint64_t owner = lock_owners_find(&states->owners, monitor, object);
    state->is_owner_pending = !owner && lock_owners_may_lag(&states->owners, monitor);
    if (owner && owner != thread)
        state->lock_owner = thread_list_id_of(&threads->list, owner);
}

static int64_t owner_field_of(struct thread_states *states, uint64_t class)
{
    if (hmgeti(states->owner_fields, class) < 0) {
        uint64_t base =
            java_classes_ancestor(states->threads->memory, &states->threads->layout, class, OWNED_LOCK);
        int64_t offset = base ? find_field(states, base, "exclusiveOwnerThread") : VM_MISSING;
        hmput(states->owner_fields, class, offset);
    }
    return hmget(states->owner_fields, class);
}

/* A virtual thread that parks without leaving its carrier has the blocker itself. */
static void read_blocker(struct thread_states *states, uint64_t thread, uint64_t object,
                         struct thread_state *state)
{
    struct java_threads *threads = states->threads;
    const struct java_heap *heap = &threads->heap;
    uint64_t mounted =
        threads->layout.virtual_thread == VM_MISSING
            ? 0
            : java_heap_root(heap, java_heap_handle(heap, thread, threads->layout.virtual_thread));
    uint64_t blocker = java_heap_field(heap, mounted ? mounted : object, states->blocker);
    if (!blocker || !name_lock(threads, blocker, state->lock_class))
        return;
    state->lock_use = LOCK_PARKED;
    uint64_t holder =
                 java_heap_field(heap, blocker, owner_field_of(states, java_heap_class_of(heap, blocker))),
             owner = holder ? jvm_read_number(threads->memory, holder, threads->native_thread, 8) : 0;
    if (owner && java_threads_object(threads, owner) == holder)
        state->lock_owner = thread_list_id_of(&threads->list, owner);
}

struct state_request {
    struct thread_states *states;
    uint64_t thread;
};

static bool read_state(void *context, void *result)
{
    const struct state_request *request = context;
    struct thread_states *states = request->states;
    const struct java_threads *threads = states->threads;
    struct thread_state *state = result;
    uint64_t object = java_threads_object(threads, request->thread),
             holder = states->holder == VM_MISSING ? object
                                                   : java_heap_field(&threads->heap, object, states->holder);
    if (holder && states->status == VM_MISSING)
        find_holder_fields(states, java_heap_class_of(&threads->heap, holder));
    if (!holder || states->status == VM_MISSING)
        return false;
    uint64_t status = jvm_read_number(threads->memory, holder, states->status, 4);
    state->name = name_of(status);
    state->status = status;
    state->status_address = holder + (uint64_t)states->status;
    state->is_daemon =
        states->daemon != VM_MISSING && jvm_read_number(threads->memory, holder, states->daemon, 1);
    state->java_id =
        states->java_id == VM_MISSING ? 0 : jvm_read_number(threads->memory, object, states->java_id, 8);
    if (status & (BLOCKED | IN_OBJECT_WAIT))
        read_monitor(states, request->thread, status & BLOCKED, state);
    else if (status & PARKED)
        read_blocker(states, request->thread, object, state);
    return true;
}

bool thread_states_read(struct thread_states *states, uint64_t thread, struct thread_state *state)
{
    struct state_request request = { states, thread };
    return java_heap_read_still(&states->threads->heap, read_state, &request, state, sizeof(*state));
}
