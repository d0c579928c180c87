#include "attach/events/waits/causes/virtual_holder.h"

#include "attach/hotspot/virtual/virtual_scan.h"
#include "attach/os/sample_clock.h"

/* A search holds up the recorder's other work. */
#define SEARCHED_MAX 5000

static bool read_by_id(struct virtual_threads *threads, uint64_t java_id, bool may_search,
                       struct virtual_thread *thread)
{
    struct virtual_scan *scan = virtual_scan_for(threads, java_id, may_search ? SEARCHED_MAX : 0);
    struct virtual_thread *found;
    size_t count;
    while (virtual_scan_step(scan, &found, &count) == SCAN_GOES_ON && count == 0)
        ;
    if (count > 0) {
        *thread = *found;
        found->chunks = NULL;
    }
    virtual_scan_free(scan);
    return count > 0;
}

static bool read_on_carrier(struct virtual_threads *threads, uint64_t java_id, uint64_t carrier,
                            struct virtual_thread *thread)
{
    return carrier && virtual_threads_mounted(threads, carrier, VIRTUAL_NAME_ONLY, thread) == MOUNT_FOUND &&
           thread->java_id == java_id;
}

struct virtual_holder virtual_holder_find(struct wait_causes *causes, uint64_t java_id, const char *name,
                                          uint64_t carrier, bool may_search, uint64_t **chain)
{
    struct virtual_threads *threads = virtual_causes_threads(causes);
    struct virtual_ids *ids = &causes->virtual.ids;
    struct virtual_thread thread;
    uint64_t now = sample_clock_now();
    if (!threads || !(read_on_carrier(threads, java_id, carrier, &thread) ||
                      read_by_id(threads, java_id, may_search, &thread)))
        return (struct virtual_holder){ *name ? virtual_ids_find(ids, java_id, name, now) : 0,
                                        .state = carrier ? STATE_RUNNING : STATE_OTHER_WAIT };
    struct virtual_holder holder = { virtual_ids_find(ids, java_id, thread.name, now), thread.carrier,
                                     STATE_RUNNING };
    if (!thread.carrier && thread.state != VIRTUAL_UNKNOWN && thread.state != VIRTUAL_RUNNING) {
        uint64_t lock = virtual_causes_lock(causes, &thread);
        holder.state = virtual_causes_walk_unmounted(
            causes, causes->sink->begin_walk(causes->sink, causes->jvm), &thread, lock, false, chain);
        /* Whatever it waits for, a thread that keeps others waiting is not idle. */
        if (holder.state == STATE_IDLE)
            holder.state = STATE_OTHER_WAIT;
    }
    virtual_thread_free(&thread);
    return holder;
}
