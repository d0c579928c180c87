#include "attach/hotspot/threads/lock_owners.h"

#include "attach/base/collections.h"

enum { NO_OWNER, ANONYMOUS_OWNER, BEING_DEFLATED };

#define LOCK_STACK_MAX 16
#define MISSES_MAX 8

struct found_owner {
    uint64_t key; /* an id, or else the locked object */
    uint64_t thread;
    int misses;
};

struct possible_owner {
    uint64_t thread;
    struct thread_stack stack;
};

static uint64_t field_of(const struct lock_owners *owners, uint64_t base, int64_t offset, size_t size)
{
    return offset == VM_MISSING ? 0 : jvm_read_number(owners->threads->memory, base, offset, size);
}

static void list_threads(struct lock_owners *owners)
{
    const struct thread_list *list = &owners->threads->list;
    for (size_t i = 0; i < hmlenu(list->by_id); i++) {
        uint64_t thread = list->by_id[i].value, id = field_of(owners, thread, list->layout->owner_id, 8);
        arrput(owners->all, ((struct possible_owner){ thread, thread_list_stack(list, thread) }));
        hmputs(owners->last_found, ((struct found_owner){ id, thread }));
    }
}

static uint64_t find_by_address(const struct lock_owners *owners, uint64_t address)
{
    for (size_t i = 0; i < arrlenu(owners->all); i++) {
        const struct possible_owner *owner = &owners->all[i];
        if (address == owner->thread || (address >= owner->stack.low && address < owner->stack.high))
            return owner->thread;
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
    return owner == ANONYMOUS_OWNER ? has_on_lock_stack(owners, thread, object)
                                    : field_of(owners, thread, owners->threads->layout.owner_id, 8) == owner;
}

/* Thousands of threads can wait for one monitor, so only the first few have all threads asked. One search can
 * miss, if the object moves. */
static uint64_t find_by_asking(struct lock_owners *owners, uint64_t owner, uint64_t object)
{
    struct found_owner last = hmgets(owners->last_found, owner == ANONYMOUS_OWNER ? object : owner);
    if (last.misses >= MISSES_MAX || (last.thread && holds(owners, last.thread, owner, object)))
        return last.thread;
    struct found_owner found = { owner == ANONYMOUS_OWNER ? object : owner };
    for (size_t i = 0; i < arrlenu(owners->all) && !found.thread; i++)
        if (holds(owners, owners->all[i].thread, owner, object))
            found.thread = owners->all[i].thread;
    found.misses = found.thread ? 0 : last.misses + 1;
    hmputs(owners->last_found, found);
    return found.thread;
}

uint64_t lock_owners_find(struct lock_owners *owners, uint64_t monitor, uint64_t object)
{
    const struct thread_layout *layout = &owners->threads->layout;
    uint64_t owner = field_of(owners, monitor, layout->monitor_owner, 8);
    if (owner == NO_OWNER || owner == BEING_DEFLATED)
        return 0;
    if (!owners->all)
        list_threads(owners);
    uint64_t place = owner == ANONYMOUS_OWNER         ? field_of(owners, monitor, layout->stack_locker, 8)
                     : layout->owner_id == VM_MISSING ? owner
                                                      : 0;
    return place ? find_by_address(owners, place) : find_by_asking(owners, owner, object);
}

bool lock_owners_may_lag(const struct lock_owners *owners, uint64_t monitor)
{
    const struct thread_layout *layout = &owners->threads->layout;
    return layout->collector == COLLECTOR_GENERATIONAL_Z &&
           field_of(owners, monitor, layout->monitor_owner, 8) == ANONYMOUS_OWNER;
}

void lock_owners_free(struct lock_owners *owners)
{
    arrfree(owners->all);
    hmfree(owners->last_found);
}
