#include "attach/events/waits/causes/wait_causes.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/waits/causes/contention.h"
#include "attach/events/waits/causes/kernel_wait.h"
#include "attach/hotspot/threads/class_init.h"

#define KNOWN_MAX 4096

/* The JVM gives a monitor that is not in use to another object. So it is known only in the same method. */
struct monitor_use {
    uint64_t monitor, method;
};

struct known_monitor {
    struct monitor_use key;
    const char *value;
};

/* One thread's call of one native method. */
struct native_call {
    uint64_t java_thread, sp, method;
};

struct native_wait {
    struct native_call key;
    enum sample_state value;
};

struct java_threads *wait_causes_threads(struct wait_causes *causes)
{
    if (!causes->threads && (causes->threads = java_threads_open(causes->jvm->jvm))) {
        thread_states_init(&causes->states, causes->threads);
        causes->parked.states = &causes->states;
    }
    return causes->threads;
}

uint64_t wait_causes_class_leaf(const struct wait_causes *causes, const char *class)
{
    char name[NAME_PART_MAX + 1];
    return class && escape_name(name, NAME_PART_MAX, class, strlen(class), ESCAPE_TEXT) > 0
               ? invented_address(causes->jvm->invented, name, CODE_CLASS)
               : 0;
}

struct heap_request {
    struct wait_causes *causes;
    const struct wait_cause *cause;
};

static bool read_monitor_class(void *context, void *result)
{
    const struct heap_request *request = context;
    struct wait_causes *causes = request->causes;
    *(const char **)result = lock_classes_name_object(
        &causes->states.classes, vm_wait_object(causes->threads, request->cause->wait.monitor));
    return true;
}

static bool read_awaited_class(void *context, void *result)
{
    const struct heap_request *request = context;
    *(uint64_t *)result = class_init_find_on_stack(request->causes->threads, request->cause->java_thread,
                                                   request->cause->wait, request->causes->last_class);
    return true;
}

/* Marks the cause as unsure if the heap cannot be read. */
static bool read_heap(struct wait_causes *causes, struct wait_cause *cause, java_heap_reader *read,
                      void *result, size_t size)
{
    cause->is_unsure = !java_heap_read_still(&causes->threads->heap, read,
                                             &(struct heap_request){ causes, cause }, result, size);
    return !cause->is_unsure;
}

static uint64_t read_monitor_owner(const struct wait_causes *causes, const struct wait_cause *cause)
{
    return jvm_read_number(causes->threads->memory, cause->wait.monitor,
                           causes->threads->layout.monitor_owner, 8);
}

/* A thread in Object.wait can need its monitor again only while another holds it, so most need no heap. */
static void read_monitor(struct wait_causes *causes, struct wait_cause *cause)
{
    bool is_entering = cause->wait.kind == VM_WAIT_MONITOR;
    cause->owner_word = read_monitor_owner(causes, cause);
    if (!is_entering && cause->owner_word)
        cause->is_unsure = !thread_states_read_blocked(&causes->states, cause->java_thread, &is_entering);
    if (!is_entering || cause->is_unsure)
        return;
    cause->lock = AWAITS_MONITOR;
    if (!read_heap(causes, cause, read_monitor_class, (void *)&cause->monitor_class,
                   sizeof(cause->monitor_class)))
        cause->monitor_class = NULL;
}

static void read_parking(struct wait_causes *causes, struct wait_cause *cause)
{
    struct parking parking;
    char name[NAME_PART_MAX + 1];
    cause->is_unsure =
        !parked_locks_read(&causes->parked, cause->java_thread, cause->wait.root, cause->time, &parking);
    if (cause->is_unsure)
        return;
    cause->parking = parking;
    cause->owner_word = parking.owner;
    const char *class = !parking.is_condition || parking.is_signalled
                            ? lock_classes_name(&causes->states.classes, parking.class)
                            : NULL;
    if (class && contention_names_lock(class, parking.owner || parking.is_signalled, name)) {
        cause->lock = AWAITS_PARKED_LOCK;
        cause->leaf = invented_address(causes->jvm->invented, name, CODE_CLASS);
    }
}

bool wait_causes_read(struct wait_causes *causes, const struct resting_thread *thread, uint64_t java_thread,
                      struct wait_cause *cause)
{
    const struct java_threads *threads = causes->threads;
    *cause = (struct wait_cause){ STATE_OTHER_WAIT };
    if (!threads || !java_thread)
        return false;
    cause->has_read_mounted = virtual_causes_read_mounted(causes, java_thread);
    if (thread->vm_state != threads->layout.blocked_state || !thread->last_java.sp)
        return cause->has_read_mounted;
    cause->tid = thread->tid;
    cause->java_thread = java_thread;
    cause->runs = thread->counts.runs;
    cause->time = sample_clock_now();
    cause->wait = vm_wait_read(threads, java_thread);
    if (cause->wait.monitor)
        read_monitor(causes, cause);
    else if (cause->wait.kind == VM_WAIT_NONE)
        cause->is_at_safepoint = safepoints_is_active(causes->jvm, threads);
    else if (!causes->sleep_pc || thread->last_java.pc != causes->sleep_pc)
        read_parking(causes, cause);
    return true;
}

static enum sample_state name_monitor(struct wait_causes *causes, const struct wait_site *site,
                                      struct wait_cause *cause)
{
    struct monitor_use use = { cause->wait.monitor, site->name_hash };
    if (hmlenu(causes->monitors) >= KNOWN_MAX)
        hmfree(causes->monitors);
    if (cause->monitor_class && use.method)
        hmput(causes->monitors, use, cause->monitor_class);
    cause->leaf = wait_causes_class_leaf(causes, cause->monitor_class ? cause->monitor_class
                                                                      : hmget(causes->monitors, use));
    return STATE_LOCK;
}

/* Such a wait is long, and the class that is found proves itself, so it need not be read with the stack. */
static bool awaits_class(struct wait_causes *causes, struct wait_cause *cause)
{
    const struct java_threads *threads = causes->threads;
    uint64_t class = class_init_find_noted(threads, cause->java_thread, cause->wait);
    if (!class && !(cause->wait.monitor &&
                    read_heap(causes, cause, read_awaited_class, &class, sizeof(class)) && class))
        return false;
    cause->is_unsure = false;
    const char *name = lock_classes_name(&causes->states.classes, class);
    cause->lock = AWAITS_CLASS;
    cause->class = causes->last_class = class;
    cause->owner_word = jvm_read_number(threads->memory, class, threads->layout.init_thread, 8);
    char *initialiser = name ? must_format("%s.<clinit>", name) : NULL;
    cause->leaf = wait_causes_class_leaf(causes, initialiser);
    free(initialiser);
    return true;
}

static enum sample_state state_of_object_wait(struct wait_causes *causes, const struct wait_site *site,
                                              const struct walk *walk, struct wait_cause *cause)
{
    if (safepoints_recognise(&causes->safepoints, walk))
        return STATE_PAUSE;
    /* Outside Object.wait, a thread waits on an object only for a class. */
    if (site->depth > 0 && site->call != ROLE_OBJECT_WAIT &&
        (awaits_class(causes, cause) || cause->is_unsure))
        return STATE_LOCK;
    return wait_site_awaits_work(site) ? STATE_IDLE : STATE_OTHER_WAIT;
}

/* For a thread that sleeps, is parked or is in Object.wait, and was not read to wait for a lock. */
static enum sample_state state_of_java_wait(struct wait_causes *causes, const struct wait_site *site,
                                            struct wait_cause *cause)
{
    const char *class;
    if (wait_site_parks_for_lock(site, &class)) {
        cause->leaf = wait_causes_class_leaf(causes, class);
        return STATE_LOCK;
    }
    if (site->call == ROLE_SLEEP)
        cause->is_unsure = false;
    return wait_site_awaits_work(site) ? STATE_IDLE : STATE_OTHER_WAIT;
}

/* Whether the innermost frame shows that a thread which is blocked, but not in a wait of its own, would run.
 */
static bool is_held(const struct wait_site *site)
{
    return site->depth > 0 && site->call <= ROLE_OBJECT_WAIT;
}

/* It waits for an operation or a lock of the JVM's own, such as the heap's. */
static enum sample_state state_inside_jvm(struct wait_causes *causes, const struct wait_site *site,
                                          struct wait_cause *cause)
{
    if (wait_site_calls(site, ROLE_COLLECTION))
        return STATE_PAUSE;
    if (cause->wait.kind == VM_WAIT_CONDITION) {
        if (awaits_class(causes, cause))
            return STATE_LOCK;
        cause->is_at_safepoint = safepoints_is_active(causes->jvm, causes->threads);
    }
    if (wait_site_calls(site, ROLE_ALLOCATION))
        return STATE_PAUSE;
    cause->follows_safepoints = cause->wait.kind != VM_WAIT_UNKNOWN && site->depth > 0;
    return cause->is_at_safepoint && cause->follows_safepoints ? STATE_PAUSE : STATE_OTHER_WAIT;
}

static enum sample_state state_of_blocked(struct wait_causes *causes, const struct wait_site *site,
                                          const struct walk *walk, struct wait_cause *cause)
{
    if (cause->lock != AWAITS_NO_LOCK)
        return cause->lock == AWAITS_MONITOR ? name_monitor(causes, site, cause) : STATE_LOCK;
    if (cause->wait.kind == VM_WAIT_OBJECT)
        return state_of_object_wait(causes, site, walk, cause);
    if (cause->wait.kind == VM_WAIT_NONE && cause->is_at_safepoint)
        safepoints_learn(&causes->safepoints, walk);
    if (cause->wait.kind == VM_WAIT_NONE && is_held(site))
        return STATE_PAUSE;
    if (wait_site_calls(site, ROLE_AWAITS_WORK))
        return STATE_IDLE;
    if (site->call >= ROLE_SLEEP && site->call <= ROLE_OBJECT_WAIT)
        return state_of_java_wait(causes, site, cause);
    if (cause->wait.kind == VM_WAIT_UNKNOWN && is_held(site))
        return site->call == ROLE_MONITOR ? STATE_LOCK : STATE_PAUSE;
    return state_inside_jvm(causes, site, cause);
}

static enum sample_state state_in_kernel(const struct resting_thread *thread, const struct wait_site *site,
                                         enum sample_state otherwise)
{
    switch (kernel_wait_of(thread, wait_site_calls(site, ROLE_FILE))) {
    case KERNEL_DISK:
        return STATE_DISK;
    case KERNEL_SOCKET:
        return STATE_NETWORK;
    case KERNEL_ACCEPT:
        return STATE_IDLE;
    case KERNEL_SELECT:
        return wait_site_selector_state(site);
    default:
        return otherwise;
    }
}

/* On a full machine, a short wait is mostly met once it is over, and its thread waits for a CPU. It then has
 * the kind that the same call had the last time. */
static enum sample_state state_in_native(struct wait_causes *causes, const struct resting_thread *thread,
                                         uint64_t java_thread, const struct wait_site *site)
{
    const struct native_call call = { java_thread, thread->last_java.sp, site->name_hash };
    enum sample_state state = wait_site_native_state(site);
    if (state != STATE_OTHER_WAIT)
        return state;
    if (!kernel_wait_is_told(thread))
        return hmgeti(causes->native_waits, call) < 0 ? state : hmget(causes->native_waits, call);
    if (hmlenu(causes->native_waits) >= KNOWN_MAX)
        hmfree(causes->native_waits);
    state = state_in_kernel(thread, site, state);
    hmput(causes->native_waits, call, state);
    return state;
}

static enum sample_state state_of(struct wait_causes *causes, const struct resting_thread *thread,
                                  uint64_t java_thread, const struct walk *walk, struct wait_site site,
                                  struct wait_cause *cause)
{
    if (!causes->threads)
        return state_in_kernel(thread, &site, STATE_OTHER_WAIT);
    const struct thread_layout *layout = &causes->threads->layout;
    /* A thread without Java frames is the JVM's own, the launcher, or a native library's. */
    if (site.depth == 0 &&
        (!java_thread || (!thread->last_java.sp && thread->vm_state != layout->in_java_state)))
        return state_in_kernel(thread, &site, STATE_OTHER_WAIT) == STATE_DISK ? STATE_DISK : STATE_IDLE;
    if (java_thread && thread->vm_state == layout->blocked_state) {
        if (wait_site_calls(&site, ROLE_SLEEP) &&
            !code_range_holds(walk->java->interpreter.code, thread->last_java.pc))
            causes->sleep_pc = thread->last_java.pc;
        return state_of_blocked(causes, &site, walk, cause);
    }
    if (!java_thread || thread->vm_state == layout->in_native_state)
        return state_in_native(causes, thread, java_thread, &site);
    return state_in_kernel(thread, &site,
                           wait_site_calls(&site, ROLE_SAFEPOINT) ? STATE_PAUSE : STATE_OTHER_WAIT);
}

void wait_causes_classify(struct wait_causes *causes, const struct resting_thread *thread,
                          uint64_t java_thread, struct walk *walk, enum walk_end end,
                          struct wait_cause *cause)
{
    struct wait_site site = frame_roles_read(&causes->roles, thread, walk);
    if (java_thread && causes->jvm->jvm->has_own_ids)
        outer_ids_note(&causes->holders.ids, java_thread, thread->tid);
    cause->state = state_of(causes, thread, java_thread, walk, site, cause);
    virtual_causes_classify_mounted(causes, walk, end,
                                    site.call >= ROLE_SLEEP && site.call <= ROLE_OBJECT_WAIT, cause);
    if (cause->state == STATE_PAUSE)
        cause->leaf = invented_address(causes->jvm->invented, AT_SAFEPOINT, CODE_MARKER);
}

bool wait_cause_has_changed(struct wait_causes *causes, const struct wait_cause *cause)
{
    bool is_blocked;
    if (cause->follows_safepoints &&
        safepoints_is_active(causes->jvm, causes->threads) != cause->is_at_safepoint)
        return true;
    if (cause->is_unsure)
        return !causes->threads || !java_heap_is_paused(&causes->threads->heap);
    if (cause->lock != AWAITS_NO_LOCK)
        return false;
    if (cause->parking.is_condition)
        return parked_locks_is_signalled(&causes->parked, cause->java_thread, cause->wait.root,
                                         &cause->parking, sample_clock_now());
    return cause->wait.kind == VM_WAIT_OBJECT && read_monitor_owner(causes, cause) &&
           thread_states_read_blocked(&causes->states, cause->java_thread, &is_blocked) && is_blocked;
}

static void forget_classes(struct wait_causes *causes)
{
    hmfree(causes->monitors);
    lock_classes_free(&causes->states.classes);
}

void wait_causes_forget(struct wait_causes *causes)
{
    frame_roles_free(&causes->roles);
    lock_holders_free(&causes->holders);
    parked_locks_free(&causes->parked);
    causes->sleep_pc = 0;
    if (lock_classes_count(&causes->states.classes) >= KNOWN_MAX)
        forget_classes(causes);
}

void wait_causes_free(struct wait_causes *causes)
{
    wait_causes_forget(causes);
    forget_classes(causes);
    hmfree(causes->native_waits);
    virtual_causes_free(&causes->virtual);
    thread_states_free(&causes->states);
    java_threads_free(causes->threads);
}
