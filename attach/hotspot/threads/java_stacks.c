#include "attach/hotspot/threads/java_stacks.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"

/* A thread can join the JVM or leave it, and in the end its id goes to another. */
#define LIFETIME (SECOND / 2)
#define SWEEP_INTERVAL (10 * SECOND)

static uint64_t find_thread(struct java_stacks *stacks, struct jvm *jvm, pid_t tid)
{
    if (!stacks->is_loaded) {
        stacks->is_readable = !thread_layout_load(&stacks->layout, jvm->structs);
        stacks->list = (struct thread_list){ jvm->memory, &stacks->layout };
        stacks->is_loaded = true;
    }
    return stacks->is_readable ? thread_list_look_up(&stacks->list, jvm_inner_tid(jvm, tid)) : 0;
}

const struct java_stack *java_stacks_find(struct java_stacks *stacks, struct jvm *jvm, pid_t tid,
                                          uint64_t time)
{
    if (time > stacks->swept + SWEEP_INTERVAL) {
        hmfree(stacks->by_id);
        stacks->swept = time;
    }
    const struct java_stack *known = hmgetp_null(stacks->by_id, tid);
    if (known && time < known->time + LIFETIME)
        return known;
    struct java_stack stack = { tid, time, find_thread(stacks, jvm, tid) };
    if (stack.thread) {
        struct thread_stack range = thread_list_stack(&stacks->list, stack.thread);
        stack.low = range.low;
        stack.high = range.high;
        stack.anchor = stack.thread + (uint64_t)stacks->layout.anchor;
    }
    hmputs(stacks->by_id, stack);
    return hmgetp(stacks->by_id, tid);
}

void java_stacks_free(struct java_stacks *stacks)
{
    thread_list_free(&stacks->list);
    hmfree(stacks->by_id);
}
