#include "attach/hotspot/threads/lock_owners.h"

#include "attach/base/collections.h"

#define LOCK_STACK_MAX 16
#define MISSES_MAX 8

struct found_owner {
    uint64_t key; /* an id, or else the locked object */
    uint64_t thread;
    int misses;
};

/* What has been read of the listed thread with the same index. */
struct possible_owner {
    struct listed_thread listed;
    struct thread_stack stack; /* only before JDK 24, or for a monitor that was locked on the stack */
    uint64_t id;               /* only from JDK 24 */
};

static uint64_t field_of(const struct lock_owners *owners, uint64_t base, int64_t offset, size_t size)
{
    return offset == VM_MISSING ? 0 : jvm_read_number(owners->threads->memory, base, offset, size);
}

static struct possible_owner *owner_at(struct lock_owners *owners, size_t index)
{
    struct listed_thread listed = owners->threads->list.by_id[index];
    while (arrlenu(owners->all) <= index)
        arrput(owners->all, (struct possible_owner){ 0 });
    struct possible_owner *owner = &owners->all[index];
    if (owner->listed.key != listed.key || owner->listed.value != listed.value)
        *owner = (struct possible_owner){ listed };
    return owner;
}

/* The list keeps threads that have ended, and a new one can get the memory of those. So every search begins
 * with the newest. */
static uint64_t find_by_address(struct lock_owners *owners, uint64_t address)
{
    struct thread_list *list = &owners->threads->list;
    for (size_t i = hmlenu(list->by_id); i-- > 0;)
        if (address == list->by_id[i].value)
            return address;
    for (size_t i = hmlenu(list->by_id); i-- > 0;) {
        struct possible_owner *owner = owner_at(owners, i);
        if (!owner->stack.high && !owners->avoids_searches)
            owner->stack = thread_list_stack(list, owner->listed.value);
        if (!owner->stack.high && owners->avoids_searches)
            return 0;
        if (address >= owner->stack.low && address < owner->stack.high &&
            thread_list_find(list, owner->listed.key) == owner->listed.value)
            return owner->listed.value;
    }
    return 0;
}

/* From JDK 21, a thread can keep the objects that it has locked in a short list. ZGC leaves them uncoloured
 * there. */
static bool has_on_lock_stack(const struct lock_owners *owners, uint64_t thread, uint64_t object)
{
    const struct thread_layout *layout = &owners->threads->layout;
    uint64_t slot = thread + (uint64_t)layout->lock_stack_base,
             top = thread + field_of(owners, thread, layout->lock_stack_top, 4);
    for (int i = 0; i < LOCK_STACK_MAX && slot < top && layout->lock_stack_top != VM_MISSING; i++, slot += 8)
        if (field_of(owners, slot, 0, 8) == object || java_heap_root(&owners->threads->heap, slot) == object)
            return true;
    return false;
}

static bool holds(const struct lock_owners *owners, uint64_t thread, uint64_t owner, uint64_t object)
{
    return owner == ANONYMOUS_OWNER ? object && has_on_lock_stack(owners, thread, object)
                                    : field_of(owners, thread, owners->threads->layout.owner_id, 8) == owner;
}

/* A thread keeps its id, except while it carries a virtual thread. */
static uint64_t find_by_id(struct lock_owners *owners, uint64_t id)
{
    for (size_t i = hmlenu(owners->threads->list.by_id); i-- > 0;) {
        struct possible_owner *owner = owner_at(owners, i);
        if (!owner->id && !owners->avoids_searches)
            owner->id = field_of(owners, owner->listed.value, owners->threads->layout.owner_id, 8);
        if (owner->id == id && holds(owners, owner->listed.value, id, 0))
            return owner->listed.value;
    }
    return 0;
}

/* Thousands of threads can wait for one monitor, so only the first few have all threads asked. One search can
 * miss, if the object moves. */
static uint64_t find_by_asking(struct lock_owners *owners, uint64_t owner, uint64_t object)
{
    struct found_owner last = hmgets(owners->last_found, owner == ANONYMOUS_OWNER ? object : owner);
    if (last.misses >= MISSES_MAX || (last.thread && holds(owners, last.thread, owner, object)))
        return last.thread;
    if (owners->avoids_searches)
        return 0;
    const struct listed_thread *listed = owners->threads->list.by_id;
    struct found_owner found = { owner == ANONYMOUS_OWNER ? object : owner };
    for (size_t i = hmlenu(listed); i-- > 0 && !found.thread;)
        if (holds(owners, listed[i].value, owner, object))
            found.thread = listed[i].value;
    found.misses = found.thread ? 0 : last.misses + 1;
    hmputs(owners->last_found, found);
    return found.thread;
}

uint64_t lock_owners_decode(struct lock_owners *owners, uint64_t monitor, uint64_t owner, uint64_t object)
{
    const struct thread_layout *layout = &owners->threads->layout;
    if (owner == NO_OWNER || owner == BEING_DEFLATED)
        return 0;
    thread_list_update(&owners->threads->list);
    uint64_t place = owner == ANONYMOUS_OWNER         ? field_of(owners, monitor, layout->stack_locker, 8)
                     : layout->owner_id == VM_MISSING ? owner
                                                      : 0;
    if (place)
        return find_by_address(owners, place);
    uint64_t thread = owner == ANONYMOUS_OWNER ? 0 : find_by_id(owners, owner);
    return thread ? thread : find_by_asking(owners, owner, object);
}

uint64_t lock_owners_find(struct lock_owners *owners, uint64_t monitor, uint64_t object)
{
    return lock_owners_decode(owners, monitor,
                              field_of(owners, monitor, owners->threads->layout.monitor_owner, 8), object);
}

bool lock_owners_is_id(const struct lock_owners *owners, uint64_t owner)
{
    return owners->threads->layout.owner_id != VM_MISSING && owner > BEING_DEFLATED;
}

uint64_t lock_owners_find_id(struct lock_owners *owners, uint64_t id)
{
    thread_list_update(&owners->threads->list);
    return find_by_id(owners, id);
}

/* Only then is an id that no platform thread has that of a virtual one. */
static bool has_read_all_ids(const struct lock_owners *owners)
{
    const struct listed_thread *listed = owners->threads->list.by_id;
    for (size_t i = hmlenu(listed); owners->avoids_searches && i-- > 0;)
        if (i >= arrlenu(owners->all) || !owners->all[i].id || owners->all[i].listed.key != listed[i].key)
            return false;
    return true;
}

uint64_t lock_owners_virtual_id(const struct lock_owners *owners, uint64_t owner, uint64_t thread)
{
    if (thread)
        return java_threads_mounted_id(owners->threads, thread);
    return lock_owners_is_id(owners, owner) && has_read_all_ids(owners) ? owner : 0;
}

bool lock_owners_may_lag(const struct lock_owners *owners, uint64_t monitor)
{
    const struct thread_layout *layout = &owners->threads->layout;
    return layout->collector == COLLECTOR_GENERATIONAL_Z &&
           field_of(owners, monitor, layout->monitor_owner, 8) == ANONYMOUS_OWNER;
}

void lock_owners_retry(struct lock_owners *owners)
{
    hmfree(owners->last_found);
}

void lock_owners_free(struct lock_owners *owners)
{
    arrfree(owners->all);
    lock_owners_retry(owners);
}
