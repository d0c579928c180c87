#include "attach/events/waits/causes/virtual_causes.h"

#include "attach/base/collections.h"
#include "attach/events/waits/causes/contention.h"
#include "attach/events/waits/causes/wait_causes.h"
#include "attach/unwind/frozen_frames.h"
#include "attach/unwind/mounted_thread.h"
#include "attach/unwind/pinning.h"

struct virtual_threads *virtual_causes_threads(struct wait_causes *causes)
{
    struct virtual_causes *virtual = &causes->virtual;
    if (!virtual->threads && wait_causes_threads(causes))
        virtual->threads = virtual_threads_create(causes->threads);
    return virtual->threads && virtual_threads_exist(virtual->threads) ? virtual->threads : NULL;
}

static uint64_t marker(const struct wait_causes *causes, const char *name)
{
    return invented_address(causes->jvm->invented, name, CODE_MARKER);
}

uint64_t virtual_causes_lock(const struct wait_causes *causes, const struct virtual_thread *thread)
{
    char name[NAME_PART_MAX + 1];
    if (!thread->lock_class || thread->state == VIRTUAL_READY)
        return 0;
    if (thread->lock_use == LOCK_ENTERING)
        return wait_causes_class_leaf(causes, thread->lock_class);
    if (thread->lock_use == LOCK_INITIALISING)
        return wait_causes_class_leaf(causes, TEXT("%s.<clinit>", thread->lock_class));
    bool has_owner = thread->owner.id || thread->owner.virtual_id || thread->is_signalled;
    return thread->lock_use == LOCK_PARKED && !thread->is_condition &&
                   contention_names_lock(thread->lock_class, has_owner, name)
               ? invented_address(causes->jvm->invented, name, CODE_CLASS)
               : 0;
}

bool virtual_causes_read_mounted(struct wait_causes *causes, uint64_t java_thread)
{
    struct virtual_causes *virtual = &causes->virtual;
    struct virtual_threads *threads = virtual_causes_threads(causes);
    struct virtual_thread found;
    if (!threads || !java_threads_mounted_id(causes->threads, java_thread) ||
        virtual_threads_mounted(threads, java_thread, VIRTUAL_ALL, &found) != MOUNT_FOUND)
        return false;
    virtual->mounted = found;
    virtual->mounted_lock = virtual_causes_lock(causes, &found);
    return true;
}

/* The method is in the marker's name, as it can be inlined into the frame below the marker. */
static void find_pin(struct wait_causes *causes, struct walk *walk, struct wait_cause *cause)
{
    struct pin pin = pinning_find(walk, NULL, causes->threads->layout.owner_id == VM_MISSING);
    char *name = *pin.method ? must_format(PINNED_BY "%s]", pin.method) : NULL;
    cause->pin = marker(causes, name ? name : PINNED);
    cause->pin_depth = pin.cause == PIN_NONE ? frame_roles_first_java(walk) : pin.depth;
    free(name);
}

/* A carrier also works for itself just after the JVM has noted the mount, and just before it drops it. So the
 * note decides only for a stack that is broken. */
void virtual_causes_classify_mounted(struct wait_causes *causes, struct walk *walk, enum walk_end end,
                                     bool is_parked, struct wait_cause *cause)
{
    cause->is_virtual = mounted_thread_of(walk) || (cause->has_read_mounted && end != WALK_WHOLE);
    if (!cause->is_virtual)
        return;
    cause->is_unsure |= !cause->has_read_mounted || mounted_thread_lacks_frames(walk);
    if (cause->has_read_mounted && cause->lock == AWAITS_NO_LOCK && causes->virtual.mounted_lock &&
        cause->state != STATE_PAUSE) {
        cause->state = STATE_LOCK;
        cause->leaf = causes->virtual.mounted_lock;
        cause->lock = AWAITS_LOCK_AS_VIRTUAL;
    }
    if (cause->state == STATE_PAUSE || !(is_parked || cause->state == STATE_LOCK) || !causes->threads)
        return;
    if (cause->state != STATE_LOCK)
        cause->state = STATE_PINNED;
    find_pin(causes, walk, cause);
}

void virtual_causes_end_walk(struct wait_causes *causes, struct walk *walk, enum walk_end end, size_t depth,
                             const struct wait_cause *cause, uint64_t **chain)
{
    size_t start = arrlenu(*chain), own = cause->is_virtual ? mounted_thread_depth(walk) : 0;
    if (own) {
        walk->depth = own;
        end = WALK_WHOLE;
    }
    causes->sink->end_walk(causes->sink, end, depth, chain);
    if (cause->pin && cause->pin_depth >= depth && cause->pin_depth <= walk->depth) {
        size_t place = start + cause->pin_depth - depth;
        arrins(*chain, place, cause->pin);
    }
}

pid_t virtual_causes_mounted_id(struct wait_causes *causes, const struct wait_cause *cause, uint64_t time)
{
    struct virtual_causes *virtual = &causes->virtual;
    if (!cause->is_virtual)
        return 0;
    return cause->has_read_mounted
               ? virtual_ids_find(&virtual->ids, virtual->mounted.java_id, virtual->mounted.name, time)
               : virtual_ids_find(&virtual->ids, 0, "", time);
}

/* A thread that was never run has no frames to lack. */
enum sample_state virtual_causes_walk_unmounted(struct wait_causes *causes, struct walk *walk,
                                                const struct virtual_thread *thread, uint64_t lock,
                                                bool only_locks, uint64_t **chain)
{
    bool is_ready = thread->state == VIRTUAL_READY;
    enum sample_state state = is_ready ? STATE_CARRIER_QUEUE : lock ? STATE_LOCK : STATE_OTHER_WAIT;
    if (only_locks && state != STATE_LOCK)
        return state;
    arrput(*chain, (uint64_t)PERF_CONTEXT_USER);
    if (is_ready || lock)
        arrput(*chain, is_ready ? marker(causes, WAITING_FOR_CARRIER) : lock);
    if (!thread->chunks) {
        if (!is_ready || !thread->has_all_chunks)
            arrput(*chain, marker(causes, NO_STACK));
        return state;
    }
    enum walk_end end = frozen_frames_walk(walk, thread);
    if (thread->state == VIRTUAL_PARKED && frame_roles_lack_yield(&causes->roles, walk)) {
        arrput(*chain, marker(causes, NO_STACK));
        return state;
    }
    if (state == STATE_OTHER_WAIT) {
        struct wait_site site = frame_roles_read_frozen(&causes->roles, walk, end == WALK_WHOLE);
        state = wait_site_unmounted_state(&site);
    }
    causes->sink->end_walk(causes->sink, end, only_locks ? frame_roles_first_java(walk) : 0, chain);
    return state;
}

void virtual_causes_free(struct virtual_causes *virtual)
{
    virtual_ids_free(&virtual->ids);
    virtual_threads_free(virtual->threads);
}
