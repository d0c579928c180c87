#include "attach/hotspot/threads/vm_wait.h"

#include "attach/base/collections.h"

/* HotSpot's ThreadState. A thread has CONDVAR_WAIT only for the wait itself, and loses it before it stops for
 * a safepoint on its way back. It keeps MONITOR_WAIT for longer, and also the state for Object.wait. */
enum { OS_RUNNABLE = 2, OS_MONITOR_WAIT, OS_CONDVAR_WAIT, OS_SLEEPING = 7 };

struct vm_wait vm_wait_read(const struct java_threads *threads, uint64_t thread)
{
    const struct thread_layout *layout = &threads->layout;
    enum { OS_THREAD, PENDING, WAITING, OBJECT };
    const int64_t offsets[] = { layout->os_thread, layout->pending_monitor, layout->waiting_monitor,
                                layout->virtual_thread == VM_MISSING ? layout->thread_object
                                                                     : layout->virtual_thread };
    uint64_t words[COUNT_OF(offsets)];
    jvm_read_words(threads->memory, thread, offsets, COUNT_OF(offsets), words);
    uint64_t root = layout->has_handles ? words[OBJECT] : thread + (uint64_t)offsets[OBJECT];
    if (words[PENDING])
        return (struct vm_wait){ VM_WAIT_MONITOR, words[PENDING], root };
    switch (layout->os_state == VM_MISSING
                ? 0
                : jvm_read_number(threads->memory, words[OS_THREAD], layout->os_state, 4)) {
    case OS_RUNNABLE:
    case OS_SLEEPING:
        return (struct vm_wait){ VM_WAIT_NONE, 0, root };
    case OS_MONITOR_WAIT: /* without a pending monitor, it has got it, or needs it again after Object.wait */
        return (struct vm_wait){ words[WAITING] ? VM_WAIT_MONITOR : VM_WAIT_NONE, words[WAITING], root };
    case OS_CONDVAR_WAIT:
        return (struct vm_wait){ VM_WAIT_CONDITION, 0, root };
    default:
        return (struct vm_wait){ words[WAITING] ? VM_WAIT_OBJECT : VM_WAIT_UNKNOWN, words[WAITING], root };
    }
}

uint64_t vm_wait_object(const struct java_threads *threads, uint64_t monitor)
{
    const struct java_heap *heap = &threads->heap;
    return monitor ? java_heap_root(heap, java_heap_handle(heap, monitor, threads->layout.monitor_object))
                   : 0;
}
