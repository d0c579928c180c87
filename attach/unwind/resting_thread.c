#include "attach/unwind/resting_thread.h"

#include "attach/base/collections.h"
#include "attach/os/syscall_file.h"
#include "attach/os/threads.h"
#include "attach/unwind/mounted_thread.h"

/* Room for the deepest stack that a walk can hold. */
#define COPY_SIZE_MAX ((uint64_t)4 << 20)

#define SYSCALL_TEXT_MAX 256
#define STACK_TEXT_MAX 8192

/* The note has three words. */
#define NOTE_SIZE 24

#define FILES_OF(thread)                                                                                     \
    ((thread)->files ? (thread)->files : &(struct thread_files){ (thread)->process, (thread)->tid })

static enum thread_activity read_state(struct resting_thread *thread)
{
    struct proc_status status;
    if (!thread->counts.runs && threads_read_status(thread->process, thread->tid, &status))
        thread->switches = status.switches;
    thread->kernel_state = thread_files_read_state(FILES_OF(thread));
    return !thread->kernel_state         ? THREAD_HAS_ENDED
           : thread->kernel_state == 'R' ? THREAD_RUNS
                                         : THREAD_RESTS;
}

/* A sandbox may not have the file `syscall`, and some kernels hang the thread when it is read. */
static enum thread_activity read_activity(struct resting_thread *thread)
{
    char text[SYSCALL_TEXT_MAX];
    thread->lacks_top =
        !syscall_file_is_safe() || thread_files_read(FILES_OF(thread), FILE_SYSCALL, text, sizeof(text)) < 0;
    if (thread->lacks_top)
        return read_state(thread);
    bool rests = proc_parse_syscall(text, &thread->call);
    thread->top = (struct place){ thread->call.pc, thread->call.sp };
    return rests ? THREAD_RESTS : THREAD_RUNS;
}

static enum thread_activity find(struct resting_thread *thread)
{
    enum thread_activity activity = thread_files_read_counts(FILES_OF(thread), &thread->counts)
                                        ? read_activity(thread)
                                        : THREAD_HAS_ENDED;
    thread->was_found_resting = activity == THREAD_RESTS;
    return activity;
}

enum thread_activity resting_thread_find(struct resting_thread *thread, const struct process *process,
                                         pid_t tid)
{
    *thread = (struct resting_thread){ process, tid, .bytes = thread->bytes };
    return find(thread);
}

enum thread_activity resting_thread_find_in(struct resting_thread *thread, struct thread_files *files)
{
    *thread = (struct resting_thread){ files->process, files->tid, files, .bytes = thread->bytes };
    return find(thread);
}

static uint64_t word_of_note(const char note[NOTE_SIZE], int64_t offset)
{
    uint64_t word = 0;
    if (offset >= 0 && offset <= NOTE_SIZE - (int64_t)sizeof(word))
        memcpy(&word, note + offset, sizeof(word));
    return word;
}

/* One read takes all of it, since a thread may rest for only microseconds. */
static struct place read_note(const struct thread_list *list, uint64_t java_thread)
{
    const struct vm_layout *layout = &list->layout->vm;
    char note[NOTE_SIZE];
    if (!jvm_read(list->memory, java_thread + (uint64_t)list->layout->anchor, note, sizeof(note)) ||
        !word_of_note(note, layout->anchor_sp))
        return (struct place){ 0 };
    return (struct place){ word_of_note(note, layout->anchor_pc), word_of_note(note, layout->anchor_sp),
                           word_of_note(note, layout->anchor_fp) };
}

void resting_thread_read_note(struct resting_thread *thread, const struct thread_list *list,
                              uint64_t java_thread)
{
    thread->list = list;
    thread->java_thread = java_thread;
    thread->last_java = read_note(list, java_thread);
    thread->vm_state = (uint32_t)jvm_read_number(list->memory, java_thread, list->layout->vm_state, 4);
    thread->is_lost = !thread->top.sp && thread->vm_state == list->layout->in_java_state;
}

static bool is_unseen(const struct resting_thread *thread)
{
    return thread->is_lost || !(thread->top.sp || thread->last_java.sp);
}

void resting_thread_copy(struct resting_thread *thread, const struct jvm_memory *memory, uint64_t end)
{
    arrclear(thread->bytes);
    if (is_unseen(thread))
        return;
    /* A note without a pc has it just below its frame. */
    thread->start = thread->top.sp ? thread->top.sp : thread->last_java.sp - sizeof(uint64_t);
    uint64_t size = end <= thread->start                  ? 0
                    : end - thread->start < COPY_SIZE_MAX ? end - thread->start
                                                          : COPY_SIZE_MAX;
    arrsetlen(thread->bytes, size);
    if (size && !jvm_read(memory, thread->start, thread->bytes, size))
        arrclear(thread->bytes);
}

/* A thread that runs native code can leave it at any time, so its stack and its chunks are read in turns. */
static bool has_kept_chunks(const struct resting_thread *thread, const struct carrier_reader *reader,
                            const struct carried_thread *carried)
{
    if (thread->was_found_resting) {
        struct resting_thread again = *thread;
        return resting_thread_has_rested(&again);
    }
    struct carried_thread again = { 0 };
    bool is_same = resting_thread_keeps_java_frames(thread, thread->list, thread->java_thread) &&
                   carrier_reader_read(reader, thread->java_thread, COPY_SIZE_MAX, &again) &&
                   carried_threads_are_equal(carried, &again) &&
                   resting_thread_keeps_java_frames(thread, thread->list, thread->java_thread);
    carried_thread_free(&again);
    return is_same;
}

static void add_frames_from_heap(const struct resting_thread *thread, struct walk *walk)
{
    const struct carrier_reader *reader = mounted_thread_reader(walk, thread->list->layout);
    struct carried_thread carried;
    if (carrier_reader_read(reader, thread->java_thread, COPY_SIZE_MAX, &carried) &&
        has_kept_chunks(thread, reader, &carried))
        mounted_thread_join(walk, &carried);
    carried_thread_free(&carried);
}

enum walk_end resting_thread_walk_copy(const struct resting_thread *thread, struct walk *walk)
{
    if (is_unseen(thread))
        return walk_unseen(walk, thread->is_lost);
    walk->stack = (struct stack_copy){ thread->start, thread->bytes, arrlenu(thread->bytes) };
    enum walk_end end = walk_resting(walk, thread->top, thread->last_java);
    /* Without the note, the thread can have lost its CPU in the middle of a yield. */
    if (thread->last_java.sp && thread->list && mounted_thread_lacks_frames(walk) &&
        thread->last_java.sp < walk->mount.entry_sp)
        add_frames_from_heap(thread, walk);
    return end;
}

enum walk_end resting_thread_walk(struct resting_thread *thread, const struct jvm_memory *memory,
                                  uint64_t end, struct walk *walk)
{
    resting_thread_copy(thread, memory, end);
    return resting_thread_walk_copy(thread, walk);
}

int resting_thread_kernel_frames(const struct resting_thread *thread, char ***names)
{
    char text[STACK_TEXT_MAX], *rest;
    *names = NULL;
    int rc = thread_files_read(FILES_OF(thread), FILE_STACK, text, sizeof(text));
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *name = proc_parse_kernel_frame(line);
        if (name)
            arrput(*names, must_format("%s", name));
    }
    return rc;
}

/* The kernel writes 0 where it cannot tell. */
void resting_thread_read_kernel_function(struct resting_thread *thread)
{
    thread_files_read(FILES_OF(thread), FILE_WCHAN, thread->kernel_function, sizeof(thread->kernel_function));
    if (strcmp(thread->kernel_function, "0") == 0)
        *thread->kernel_function = '\0';
}

static bool is_same_place(struct place a, struct place b)
{
    return a.pc == b.pc && a.sp == b.sp && a.fp == b.fp;
}

/* A thread's state says that it sleeps a little before it leaves its CPU, and it can be woken in between. It
 * then runs on without a new run being counted, but its time grows once it really leaves. Only the file
 * `syscall` waits for that. */
bool resting_thread_has_rested(struct resting_thread *thread)
{
    struct resting_thread now = { thread->process, thread->tid, thread->files, .counts = thread->counts };
    if ((thread->lacks_top || !thread->counts.runs) &&
        (read_activity(&now) != THREAD_RESTS || !is_same_place(now.top, thread->top) ||
         now.switches != thread->switches))
        return false;
    if (!thread_files_read_counts(FILES_OF(thread), &now.counts) || now.counts.runs != thread->counts.runs ||
        (thread->lacks_top && now.counts.running != thread->counts.running))
        return false;
    thread->counts = now.counts;
    return true;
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
