#include "attach/events/waits/waiting_stacks.h"

#include <errno.h>
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/system_calls.h"

/* A thread that rests for microseconds at a time is often gone before its stack is copied. Its next waits
 * then stand in for that one. */
#define ATTEMPTS_MAX 32

/* Native frames can be large, so later attempts copy only the Java frames. */
#define ATTEMPTS_WITH_NATIVE_FRAMES 12

/* Once there is a copy, so many further attempts go to finding the wait's cause. */
#define ATTEMPTS_FOR_CAUSE 4

/* The JVM's own threads do not tell where their stacks end. This holds them, while they wait. */
#define NATIVE_STACK_SIZE ((uint64_t)32768)
#define PAGE 4096

#define MAPPINGS_INTERVAL (50 * MILLISECOND)

/* A thread can join the JVM, or leave it, at any time. */
static void find_java_thread(struct waiting_stacks *stacks, struct waiting_stack *stack)
{
    struct java_threads *threads = wait_causes_threads(&stacks->causes);
    if (!stack->inner_id)
        stack->inner_id = jvm_inner_tid(stacks->jvm->jvm, stack->files.tid);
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

static void copy_stack(struct waiting_stacks *stacks, struct waiting_stack *stack)
{
    struct resting_thread *resting = &stacks->resting;
    const struct jvm_memory *memory = stacks->jvm->jvm->memory;
    if (stack->java_thread)
        resting_thread_read_note(resting, &stacks->causes.threads->list, stack->java_thread);
    else if (resting->top.sp)
        find_native_stack_end(memory, resting->top.sp, stack);
    resting_thread_copy(resting, memory, stack->stack_end);
}

static uint64_t invent(const struct waiting_stacks *stacks, const char *name, enum code_kind kind)
{
    return invented_address(stacks->jvm->invented, name, kind);
}

/* Without the right to the whole stack, the kernel still tells the function that the thread sleeps in. That
 * is also all that a recorder which stays on takes of a thread that the JVM has blocked, as the rest is
 * always alike. */
static char **read_kernel_frames(struct waiting_stacks *stacks)
{
    struct resting_thread *resting = &stacks->resting;
    const struct java_threads *threads = stacks->causes.threads;
    char **names = NULL;
    bool is_brief = stacks->mappings.pace->is_low_overhead && threads &&
                    resting->vm_state == threads->layout.blocked_state;
    int rc = is_brief                 ? -ENODATA
             : stacks->kernel_failure ? stacks->kernel_failure
                                      : resting_thread_kernel_frames(resting, &names);
    if (rc == -EACCES || rc == -EPERM)
        stacks->kernel_failure = rc;
    if (rc < 0)
        resting_thread_read_kernel_function(resting);
    else if (names)
        snprintf(resting->kernel_function, sizeof(resting->kernel_function), "%s", *names);
    return names;
}

/* Reads all that takes longer than the copy, and keeps it only if the thread has still not run. */
static bool read_cause(struct waiting_stacks *stacks, struct waiting_stack *stack, char ***kernel_frames)
{
    struct resting_thread *resting = &stacks->resting;
    bool has_cause =
        stack->java_thread && wait_causes_read(&stacks->causes, resting, stack->java_thread, &stack->cause);
    if (has_cause && !resting_thread_has_rested(resting)) {
        stack->cause = (struct wait_cause){ 0 };
        return false;
    }
    if (stacks->only_locks)
        return true;
    *kernel_frames = read_kernel_frames(stacks);
    if (!resting_thread_has_rested(resting)) {
        free_strings(*kernel_frames);
        *kernel_frames = NULL;
        *resting->kernel_function = '\0';
    }
    return true;
}

static void swap_copies(struct waiting_stacks *stacks)
{
    struct resting_thread other = stacks->spare;
    stacks->spare = stacks->resting;
    stacks->resting = other;
}

/* For a thread that has just been found at rest. False if no copy could be shown to be of one instant. */
static bool copy_at_rest(struct waiting_stacks *stacks, struct waiting_stack *stack, char ***kernel_frames)
{
    struct resting_thread *resting = &stacks->resting;
    bool has_spare = false;
    for (int attempt = 0, limit = ATTEMPTS_MAX; attempt < limit; attempt++) {
        enum thread_activity activity =
            attempt ? resting_thread_find_in(resting, &stack->files) : THREAD_RESTS;
        if (activity == THREAD_HAS_ENDED)
            break;
        if (activity == THREAD_RUNS)
            continue;
        if (attempt >= ATTEMPTS_WITH_NATIVE_FRAMES && stack->java_thread)
            resting->top = (struct place){ 0 };
        copy_stack(stacks, stack);
        if (!resting_thread_has_rested(resting))
            continue;
        if (read_cause(stacks, stack, kernel_frames))
            return true;
        limit = MIN(limit, attempt + 1 + ATTEMPTS_FOR_CAUSE);
        swap_copies(stacks);
        has_spare = true;
    }
    if (has_spare)
        swap_copies(stacks);
    return has_spare;
}

/* Before Linux 5.16, most kernels tell no function, so the system call stands in for it. */
static void add_kernel_frames(struct waiting_stacks *stacks, struct waiting_stack *stack, char **names)
{
    const struct resting_thread *resting = &stacks->resting;
    const char *only = *resting->kernel_function ? resting->kernel_function
                       : stacks->kernel_failure && resting->call.is_made
                           ? system_call_name(resting->call.number)
                           : NULL;
    for (size_t i = 0; i < arrlenu(names); i++)
        arrput(stack->kept.chain, invent(stacks, names[i], CODE_KERNEL));
    if (!names && only)
        arrput(stack->kept.chain, invent(stacks, only, CODE_KERNEL));
}

static void add_frames(struct waiting_stacks *stacks, struct waiting_stack *stack, struct walk *walk,
                       enum walk_end end, char **kernel_frames)
{
    if (stacks->only_locks && stack->cause.state != STATE_LOCK)
        return;
    arrput(stack->kept.chain, (uint64_t)PERF_CONTEXT_USER);
    if (stack->cause.leaf)
        arrput(stack->kept.chain, stack->cause.leaf);
    add_kernel_frames(stacks, stack, kernel_frames);
    stack->kept.user_start = arrlenu(stack->kept.chain);
    stack->kept.thread = virtual_causes_mounted_id(&stacks->causes, &stack->cause, walk->time);
    virtual_causes_end_walk(&stacks->causes, walk, end, stacks->only_locks ? frame_roles_first_java(walk) : 0,
                            &stack->cause, &stack->kept.chain);
}

static void catch_resting(struct waiting_stacks *stacks, struct waiting_stack *stack)
{
    struct resting_thread *resting = &stacks->resting;
    char **kernel_frames = NULL;
    if (!copy_at_rest(stacks, stack, &kernel_frames)) {
        stack->cause = (struct wait_cause){ STATE_OTHER_WAIT, .is_unsure = true };
        return;
    }
    stack->counts = resting->counts;
    stack->last_wait = resting->last_java;
    struct walk *walk = stacks->sink->begin_walk(stacks->sink, stacks->jvm);
    enum walk_end end = resting_thread_walk_copy(resting, walk);
    wait_causes_classify(&stacks->causes, resting, stack->java_thread, walk, end, &stack->cause);
    add_frames(stacks, stack, walk, end, kernel_frames);
    free_strings(kernel_frames);
}

/* In native code, only a place where the thread has been seen to wait tells that it has been woken. */
static bool is_waking(const struct resting_thread *resting, const struct waiting_stack *stack,
                      const struct thread_layout *layout)
{
    return resting->vm_state == layout->blocked_state ||
           (resting->vm_state == layout->in_native_state && resting->last_java.sp == stack->last_wait.sp &&
            resting->last_java.pc == stack->last_wait.pc);
}

/* Whether the thread has got a CPU since its counts were noted. True if they cannot be read. */
static bool has_been_scheduled(struct waiting_stack *stack)
{
    struct run_counts counts;
    return !thread_files_read_counts(&stack->files, &counts) || counts.runs != stack->counts.runs;
}

/* A woken thread may be on a CPU, and can be back at the same place within microseconds. So its Java frames
 * must stay the same for three copies, and it must not have slept in between. */
static bool stays_in_place(struct waiting_stacks *stacks, struct waiting_stack *stack)
{
    const struct thread_list *list = &stacks->causes.threads->list;
    for (int copies = 1; copies < 3; copies++)
        if (!resting_thread_keeps_java_frames(&stacks->resting, list, stack->java_thread))
            return false;
    return !has_been_scheduled(stack);
}

/* The JVM has already cleared its notes of any wait but one for a lock, so the frames must tell the others.
 */
static void catch_waking(struct waiting_stacks *stacks, struct waiting_stack *stack)
{
    struct resting_thread *resting = &stacks->resting;
    struct wait_cause cause = { 0 };
    resting_thread_read_note(resting, &stacks->causes.threads->list, stack->java_thread);
    if (!resting->last_java.sp || !is_waking(resting, stack, &stacks->causes.threads->layout))
        return;
    resting_thread_copy(resting, stacks->jvm->jvm->memory, stack->stack_end);
    wait_causes_read(&stacks->causes, resting, stack->java_thread, &cause);
    if (!stays_in_place(stacks, stack))
        return;
    struct walk *walk = stacks->sink->begin_walk(stacks->sink, stacks->jvm);
    if (resting_thread_walk_copy(resting, walk) != WALK_WHOLE)
        return;
    stack->is_waking = true;
    stack->cause = cause.lock == AWAITS_NO_LOCK
                       ? (struct wait_cause){ .tid = cause.tid,
                                              .java_thread = cause.java_thread,
                                              .has_read_mounted = cause.has_read_mounted }
                       : cause;
    wait_causes_classify(&stacks->causes, resting, stack->java_thread, walk, WALK_WHOLE, &stack->cause);
    add_frames(stacks, stack, walk, WALK_WHOLE, NULL);
}

void waiting_stacks_report_mappings(struct waiting_stacks *stacks)
{
    uint64_t now = sample_clock_now();
    if (now < stacks->next_mappings)
        return;
    proc_records_mappings(&stacks->mappings, stacks->stopped ? MIN(now, stacks->stopped - 1) : now);
    stacks->next_mappings = now + MAPPINGS_INTERVAL;
}

/* Whether the thread has been on a CPU since its stack was copied. One that was waking may be on one still.
 */
static bool has_run(void *context)
{
    struct waiting_stack *stack = context;
    return stack->is_waking || has_been_scheduled(stack);
}

enum thread_activity waiting_stacks_catch(struct waiting_stacks *stacks, struct waiting_stack *stack)
{
    struct event_sink *sink = stacks->sink;
    bool is_first = !stack->kept.time;
    waiting_stacks_report_mappings(stacks);
    sink->prepare_rest(sink, stacks->jvm, stack->files.tid, stack->kept.time);
    find_java_thread(stacks, stack);
    arrclear(stack->kept.chain);
    stack->kept.thread = 0;
    stack->cause = (struct wait_cause){ 0 };
    stack->is_waking = false;
    enum thread_activity activity = resting_thread_find_in(&stacks->resting, &stack->files);
    if (activity == THREAD_HAS_ENDED)
        return activity;
    stack->counts = stacks->resting.counts;
    if (activity == THREAD_RESTS)
        catch_resting(stacks, stack);
    else if (stack->java_thread)
        catch_waking(stacks, stack);
    stack->kept.time = stacks->stopped ? MIN(sample_clock_now(), stacks->stopped - 1) : sample_clock_now();
    bool is_written =
        arrlen(stack->kept.chain) > 0 || (!stacks->only_locks && (activity == THREAD_RESTS || is_first));
    stack->kept.is_named = is_written && sink->name_at_rest(sink, stacks->jvm, stack->files.tid,
                                                            stack->kept.time, has_run, stack);
    return activity;
}

void waiting_stacks_free(struct waiting_stacks *stacks, bool reports_exit)
{
    if (reports_exit && stacks->next_mappings)
        proc_records_exit(&stacks->mappings, sample_clock_now());
    proc_records_free(&stacks->mappings);
    wait_causes_free(&stacks->causes);
    resting_thread_free(&stacks->resting);
    resting_thread_free(&stacks->spare);
}
