#include "attach/unwind/resting_thread.h"

#include "attach/base/collections.h"
#include "attach/os/run_counts.h"
#include "attach/os/syscall_file.h"

/* Room for the deepest stack that a walk can hold. */
#define COPY_SIZE_MAX ((uint64_t)4 << 20)

static int read_file(const struct resting_thread *thread, const char *name, char **text)
{
    return process_read(thread->process, TEXT("task/%d/%s", thread->tid, name), text, NULL);
}

static uint64_t read_runs(const struct resting_thread *thread)
{
    struct run_counts counts;
    run_counts_read(thread->process, thread->tid, &(int){ -1 }, 0, &counts);
    return counts.runs;
}

static enum thread_activity read_status(struct resting_thread *thread)
{
    char *text;
    struct proc_status status;
    if (read_file(thread, "status", &text) < 0)
        return THREAD_HAS_ENDED;
    proc_parse_status(text, &status);
    free(text);
    thread->switches = status.switches;
    thread->kernel_state = status.state;
    return status.state == 'R' ? THREAD_RUNS : THREAD_RESTS;
}

/* A sandbox may not have the file `syscall`, and some kernels hang the thread when it is read. */
static enum thread_activity read_activity(struct resting_thread *thread)
{
    char *text;
    thread->lacks_top = !syscall_file_is_safe() || read_file(thread, "syscall", &text) < 0;
    if (thread->lacks_top)
        return read_status(thread);
    bool rests = proc_parse_syscall(text, &thread->call);
    thread->top = (struct place){ thread->call.pc, thread->call.sp };
    free(text);
    return rests ? THREAD_RESTS : THREAD_RUNS;
}

enum thread_activity resting_thread_find(struct resting_thread *thread, const struct process *process,
                                         pid_t tid)
{
    *thread = (struct resting_thread){ process, tid, .bytes = thread->bytes };
    thread->runs = read_runs(thread);
    return read_activity(thread);
}

static struct place read_note(const struct thread_list *list, uint64_t java_thread)
{
    const struct vm_layout *layout = &list->layout->vm;
    uint64_t note = java_thread + (uint64_t)list->layout->anchor,
             sp = jvm_read_number(list->memory, note, layout->anchor_sp, 8);
    if (!sp)
        return (struct place){ 0 };
    return (struct place){ jvm_read_number(list->memory, note, layout->anchor_pc, 8), sp,
                           layout->anchor_fp == VM_MISSING
                               ? 0
                               : jvm_read_number(list->memory, note, layout->anchor_fp, 8) };
}

void resting_thread_read_note(struct resting_thread *thread, const struct thread_list *list,
                              uint64_t java_thread)
{
    thread->last_java = read_note(list, java_thread);
    thread->vm_state = (uint32_t)jvm_read_number(list->memory, java_thread, list->layout->vm_state, 4);
    thread->is_lost = !thread->top.sp && thread->vm_state == list->layout->in_java_state;
}

enum walk_end resting_thread_walk(struct resting_thread *thread, const struct jvm_memory *memory,
                                  uint64_t end, struct walk *walk)
{
    arrclear(thread->bytes);
    if (thread->is_lost || !(thread->top.sp || thread->last_java.sp))
        return walk_unseen(walk, thread->is_lost);
    /* A note without a pc has it just below its frame. */
    thread->start = thread->top.sp ? thread->top.sp : thread->last_java.sp - sizeof(uint64_t);
    uint64_t size = end <= thread->start                  ? 0
                    : end - thread->start < COPY_SIZE_MAX ? end - thread->start
                                                          : COPY_SIZE_MAX;
    arrsetlen(thread->bytes, size);
    if (size && !jvm_read(memory, thread->start, thread->bytes, size))
        arrclear(thread->bytes);
    walk->stack = (struct stack_copy){ thread->start, thread->bytes, arrlenu(thread->bytes) };
    return walk_resting(walk, thread->top, thread->last_java);
}

int resting_thread_kernel_frames(const struct resting_thread *thread, char ***names)
{
    char *text, *rest;
    *names = NULL;
    int rc = read_file(thread, "stack", &text);
    if (rc < 0)
        return rc;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *name = proc_parse_kernel_frame(line);
        if (name)
            arrput(*names, must_format("%s", name));
    }
    free(text);
    return 0;
}

static bool is_same_place(struct place a, struct place b)
{
    return a.pc == b.pc && a.sp == b.sp && a.fp == b.fp;
}

/* A thread's state says that it sleeps a little before it leaves its CPU, and it can be woken in between. It
 * then runs on without a new run being counted. Only the file `syscall` waits until it has really left. */
bool resting_thread_has_rested(const struct resting_thread *thread)
{
    struct resting_thread now = { thread->process, thread->tid };
    if (thread->runs && read_runs(thread) != thread->runs)
        return false;
    if (thread->runs && !thread->lacks_top)
        return true;
    return read_activity(&now) == THREAD_RESTS && is_same_place(now.top, thread->top) &&
           now.switches == thread->switches;
}

bool resting_thread_keeps_java_frames(const struct resting_thread *thread, const struct thread_list *list,
                                      uint64_t java_thread)
{
    size_t size = arrlenu(thread->bytes);
    char *again = must_realloc(NULL, size + 1);
    bool is_same = size && jvm_read(list->memory, thread->start, again, size) &&
                   memcmp(again, thread->bytes, size) == 0 &&
                   is_same_place(read_note(list, java_thread), thread->last_java);
    free(again);
    return is_same;
}

void resting_thread_free(struct resting_thread *thread)
{
    arrfree(thread->bytes);
}
