#include "attach/events/waits/waiting_stacks.h"

#include <errno.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/threads.h"

/* A thread that rests for microseconds at a time is often gone before its stack is read. */
#define ATTEMPTS_MAX 3

/* The JVM's own threads do not tell where their stacks end. This holds them, while they wait. */
#define NATIVE_STACK_SIZE ((uint64_t)32768)
#define PAGE 4096

#define MAPPINGS_INTERVAL (50 * MILLISECOND)

/* A thread can join the JVM, or leave it, at any time. */
static void find_java_thread(struct waiting_stacks *stacks, pid_t tid, struct waiting_stack *stack)
{
    struct java_threads *threads = wait_causes_threads(&stacks->causes);
    if (!stack->inner_id)
        stack->inner_id = jvm_inner_tid(stacks->jvm->jvm, tid);
    struct thread_list *list = threads ? &threads->list : NULL;
    uint64_t before = stack->java_thread;
    stack->java_thread = list ? thread_list_look_up(list, stack->inner_id) : 0;
    if (stack->java_thread != before)
        stack->stack_end = stack->java_thread ? thread_list_stack(list, stack->java_thread).high : 0;
}

static void find_native_stack_end(const struct jvm_memory *memory, uint64_t sp, struct waiting_stack *stack)
{
    char byte;
    /* The end that is known can lie in a neighbouring mapping, which may have gone since. */
    if (stack->stack_end > sp && stack->stack_end - sp <= 2 * NATIVE_STACK_SIZE &&
        jvm_read(memory, stack->stack_end - 1, &byte, 1))
        return;
    stack->stack_end = sp - sp % PAGE + PAGE;
    while (stack->stack_end - sp < NATIVE_STACK_SIZE && jvm_read(memory, stack->stack_end, &byte, 1))
        stack->stack_end += PAGE;
}

static uint64_t invent(const struct waiting_stacks *stacks, const char *name, enum code_kind kind)
{
    return invented_address(stacks->jvm->invented, name, kind);
}

/* Without the right to the whole stack, the kernel still tells the function that the thread sleeps in. */
static void add_kernel_frames(struct waiting_stacks *stacks, struct waiting_stack *stack)
{
    const struct resting_thread *resting = &stacks->resting;
    char **names = NULL, *innermost;
    int rc = stacks->kernel_failure ? stacks->kernel_failure : resting_thread_kernel_frames(resting, &names);
    if (rc == -EACCES || rc == -EPERM)
        stacks->kernel_failure = rc;
    if (rc < 0 && process_read(resting->process, TEXT("task/%d/wchan", resting->tid), &innermost, NULL) == 0)
        arrput(names, innermost);
    for (size_t i = 0; i < arrlenu(names); i++)
        if (*names[i] && strcmp(names[i], "0") != 0)
            arrput(stack->chain, invent(stacks, names[i], CODE_KERNEL));
    free_strings(names);
}

static bool is_java_frame(struct java_process *java, uint64_t address)
{
    if (address >= INVENTED_START)
        return strcmp(invented_name(java->invented, address), UNKNOWN_NATIVE_FRAMES) != 0;
    const struct blob *blob =
        code_cache_holds(&java->cache, address) ? blob_mirror_find(&java->blobs, address) : NULL;
    return blob && blob->is_method;
}

static enum walk_end walk_thread(struct waiting_stacks *stacks, struct waiting_stack *stack,
                                 struct walk *walk)
{
    struct resting_thread *resting = &stacks->resting;
    if (!stack->java_thread)
        find_native_stack_end(stacks->jvm->jvm->memory, resting->top.sp, stack);
    return resting_thread_walk(resting, stacks->jvm->jvm->memory, stack->stack_end, walk);
}

static void begin_chain(struct waiting_stack *stack)
{
    arrclear(stack->chain);
    arrput(stack->chain, (uint64_t)PERF_CONTEXT_USER);
    stack->user_start = 1;
    stack->cause = (struct wait_cause){ STATE_OTHER_WAIT };
}

/* False if the thread has run meanwhile. */
static bool read_stack(struct waiting_stacks *stacks, struct waiting_stack *stack)
{
    begin_chain(stack);
    struct resting_thread *resting = &stacks->resting;
    if (stack->java_thread) {
        resting_thread_read_note(resting, &stacks->causes.threads->list, stack->java_thread);
        wait_causes_read(&stacks->causes, resting, stack->java_thread, &stack->cause);
    }
    struct walk *walk = stacks->sink->begin_walk(stacks->sink, stacks->jvm);
    enum walk_end end = walk_thread(stacks, stack, walk);
    wait_causes_classify(&stacks->causes, resting, stack->java_thread, walk, &stack->cause);
    if (stacks->only_locks && stack->cause.state != STATE_LOCK)
        return true;
    if (stack->cause.leaf)
        arrput(stack->chain, stack->cause.leaf);
    if (!stacks->only_locks)
        add_kernel_frames(stacks, stack);
    if (!resting_thread_has_rested(resting))
        return false;
    stack->user_start = arrlenu(stack->chain);
    size_t native = 0;
    while (stacks->only_locks && native < walk->depth && !is_java_frame(walk->java, walk->frames[native]))
        native++;
    stacks->sink->end_walk(stacks->sink, end, native, &stack->chain);
    return true;
}

/* The first look says whether the thread waits; a further one only says where. */
static enum thread_activity catch_stack(struct waiting_stacks *stacks, pid_t tid, struct waiting_stack *stack)
{
    const struct process *process = &stacks->jvm->jvm->process;
    find_java_thread(stacks, tid, stack);
    enum thread_activity activity = resting_thread_find(&stacks->resting, process, tid);
    if (activity != THREAD_RESTS || read_stack(stacks, stack))
        return activity;
    uint64_t lock = stack->cause.state == STATE_LOCK ? stack->cause.leaf : 0;
    for (int attempt = 1; attempt < ATTEMPTS_MAX; attempt++)
        if (resting_thread_find(&stacks->resting, process, tid) == THREAD_RESTS &&
            read_stack(stacks, stack) && arrlen(stack->chain) > 1)
            return THREAD_RESTS;
    begin_chain(stack);
    if (lock) {
        arrput(stack->chain, lock);
        stack->cause.state = STATE_LOCK;
    }
    stack->user_start = arrlenu(stack->chain);
    arrput(stack->chain, invent(stacks, BROKEN_STACK, CODE_MARKER));
    stack->cause.is_unsure = true;
    return THREAD_RESTS;
}

/* A walk needs the libraries that the JVM has mapped, and the kernel reports none for a thread that waits. */
static void report_mappings(struct waiting_stacks *stacks)
{
    uint64_t now = sample_clock_now();
    if (!stacks->mappings.process)
        stacks->mappings = (struct proc_records){ &stacks->jvm->jvm->process, false,
                                                  stacks->sink->take_record, stacks->sink };
    if (now < stacks->next_mappings)
        return;
    proc_records_mappings(&stacks->mappings, now);
    stacks->next_mappings = now + MAPPINGS_INTERVAL;
}

enum thread_activity waiting_stacks_catch(struct waiting_stacks *stacks, pid_t tid,
                                          struct waiting_stack *stack)
{
    struct event_sink *sink = stacks->sink;
    report_mappings(stacks);
    sink->prepare_rest(sink, stacks->jvm, tid, stack->time);
    enum thread_activity activity = catch_stack(stacks, tid, stack);
    if (activity == THREAD_RESTS)
        stack->time = sample_clock_now();
    stack->is_named = activity == THREAD_RESTS && arrlen(stack->chain) > 1 &&
                      sink->name_at_rest(sink, stacks->jvm, tid, stack->time);
    return activity;
}

void waiting_stacks_free(struct waiting_stacks *stacks, bool reports_exit)
{
    if (reports_exit && stacks->mappings.process)
        proc_records_exit(&stacks->mappings, sample_clock_now());
    proc_records_free(&stacks->mappings);
    wait_causes_free(&stacks->causes);
    resting_thread_free(&stacks->resting);
}
