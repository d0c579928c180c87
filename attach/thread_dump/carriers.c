/* Divides the stack of a carrier between it and the virtual thread that it carries. */
#include "attach/thread_dump/dumper.h"
#include "attach/unwind/mounted_thread.h"

#define UNPROVED_TRIES_MAX 5
#define CHUNKS_SIZE_MAX ((size_t)4 << 20)

/* The thread can have left its carrier by the time that the sample is read, so the Continuation in the
 * sample's stack decides. */
static bool identify_sampled(struct dumper *dumper, uint64_t carrier, struct walk *walk,
                             struct thread_identity *identity)
{
    struct carrier_reader *reader = mounted_thread_reader(walk, &dumper->threads->layout);
    struct carried_thread now;
    if (carrier_reader_identify(reader, walk->mount.continuation, walk->time, identity))
        return true;
    bool is_same = carrier_reader_read(reader, carrier, CHUNKS_SIZE_MAX, &now) &&
                   now.continuation == walk->mount.continuation &&
                   carrier_reader_name(reader, &now, identity);
    carried_thread_free(&now);
    return is_same;
}

static bool find_sampled(struct dumper *dumper, struct wanted_thread *wanted, struct walk *walk)
{
    struct thread_identity identity;
    if (!identify_sampled(dumper, wanted->java_thread, walk, &identity))
        return false;
    struct virtual_thread thread = { identity.java_id, .state = VIRTUAL_RUNNING };
    stpcpy(thread.name, identity.name);
    wanted->mounted = virtual_dump_describe(&dumper->virtual, &thread);
    return true;
}

static enum virtual_mount find_at_rest(struct dumper *dumper, struct wanted_thread *wanted)
{
    struct virtual_thread thread;
    enum virtual_mount mount =
        virtual_threads_mounted(dumper->virtual.threads, wanted->java_thread, VIRTUAL_ALL, &thread);
    if (mount != MOUNT_FOUND)
        return mount;
    wanted->mounted = virtual_dump_describe(&dumper->virtual, &thread);
    if (thread.is_pinned)
        wanted->mounted.pinning = live_stacks_find_pinning(dumper->stacks, wanted->found.frames,
                                                           dumper->threads->layout.owner_id == VM_MISSING);
    if (thread.is_pinned && !dumper->dump->parallelism)
        dumper->dump->parallelism = virtual_threads_parallelism(dumper->virtual.threads, wanted->java_thread);
    return MOUNT_FOUND;
}

bool carriers_find_mounted(struct dumper *dumper, struct wanted_thread *wanted, struct walk *walk,
                           bool is_sample)
{
    size_t depth = mounted_thread_depth(walk);
    wanted->mounted_frames = 0;
    if (!depth || !wanted->java_thread)
        return true;
    enum virtual_mount mount = !is_sample                           ? find_at_rest(dumper, wanted)
                               : find_sampled(dumper, wanted, walk) ? MOUNT_FOUND
                                                                    : MOUNT_UNSURE;
    if (mount == MOUNT_FOUND)
        wanted->mounted_frames = live_stacks_count_before(dumper->stacks, depth);
    /* A collector's pause keeps the frames on the heap from being read. */
    if (!is_sample && mounted_thread_lacks_frames(walk) && ++wanted->unproved_tries <= UNPROVED_TRIES_MAX)
        mount = MOUNT_UNSURE;
    if (mount != MOUNT_UNSURE || dumper->is_last_round)
        return true;
    dumper->met_pause |= java_heap_is_paused(&dumper->threads->heap);
    return is_sample && ++wanted->unproved_tries > UNPROVED_TRIES_MAX;
}

void carriers_put_mounted(struct dumper *dumper, struct wanted_thread *wanted)
{
    struct dumped_thread *carrier = &wanted->found, thread = wanted->mounted;
    if (carrier->is_running)
        thread = (struct dumped_thread){ .name = thread.name,
                                         .state = "RUNNABLE",
                                         .java_id = thread.java_id,
                                         .is_daemon = true,
                                         .is_running = true,
                                         .is_virtual = true };
    thread.tid = carrier->tid;
    thread.inner_tid = carrier->inner_tid;
    for (size_t i = 0; i < wanted->mounted_frames; i++)
        arrput(thread.frames, carrier->frames[i]);
    arrdeln(carrier->frames, 0, wanted->mounted_frames);
    carrier->carried_id = thread.java_id;
    carrier->lock_use = LOCK_NONE;
    carrier->inner_owner = 0;
    carrier->virtual_owner = 0;
    arrput(dumper->dump->stacks, thread.frames);
    virtual_dump_put(&dumper->virtual, thread);
}
