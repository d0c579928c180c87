#include "attach/events/kernel/kernel_names.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/threads.h"

/* A new thread names itself within this time, even on a saturated machine. */
#define NAMING_TIME SECOND

/* A rename waits no longer for its thread's next sample, since the thread may have ended. */
#define QUEUE_LIFETIME (3 * SECOND)

struct rename_queue {
    pid_t key, pid;
    struct thread_rename *coming; /* an stb array: renames after the last sample, oldest first */
    size_t next;                  /* in coming */
    uint64_t renamed;             /* the last rename before those, if it has not been reported; or 0 */
    uint64_t active;              /* when it last grew */
    bool is_reported;             /* a rename has been, since the last sample */
};

/* This moves the queues in memory. */
static void read_renames(struct kernel_names *names, const struct process_filter *filter)
{
    struct thread_rename rename;
    for (int i = 0; filter && i < RENAMES_MAX && process_filter_next_rename(filter, &rename); i++) {
        if (hmgeti(names->queues, rename.tid) < 0)
            hmputs(names->queues, (struct rename_queue){ rename.tid });
        struct rename_queue *queue = hmgetp(names->queues, rename.tid);
        queue->pid = rename.pid;
        queue->active = rename.time;
        arrput(queue->coming, rename);
    }
}

void kernel_names_begin_round(struct kernel_names *names, const struct process_filter *filter, uint64_t until)
{
    names->filter = filter;
    names->until = until;
    read_renames(names, names->filter);
}

static bool has_coming(const struct rename_queue *queue)
{
    return queue && queue->next < arrlenu(queue->coming);
}

static void pass_renames(struct rename_queue *queue, uint64_t time)
{
    while (has_coming(queue) && queue->coming[queue->next].time <= time)
        queue->renamed = queue->coming[queue->next++].time;
}

/* The name after the renames that have been passed. A rename tells the name before it. If none is left, the
 * name is the present one, which holds unless a further rename has come meanwhile. filter knows the name at
 * the latest sample, which is cheaper to ask for, and is still there when the thread has ended. */
static bool find_name(struct kernel_names *names, const struct process_filter *filter,
                      const struct process *process, pid_t tid, bool is_renamed, char name[16])
{
    if (!has_coming(hmgetp_null(names->queues, tid))) {
        if (!(is_renamed && threads_read_name(process, tid, name)) &&
            !process_filter_thread_name(filter, tid, name))
            return false;
        read_renames(names, names->filter);
    }
    const struct rename_queue *queue = hmgetp_null(names->queues, tid);
    if (has_coming(queue))
        memcpy(name, queue->coming[queue->next].old_name, 16);
    name[15] = '\0';
    return true;
}

/* This moves the queues in memory. */
static void report(struct kernel_names *names, struct rename_queue *queue, uint64_t earliest)
{
    struct proc_records *records = names->filter ? names->records_of(names->context, queue->pid) : NULL;
    uint64_t time = queue->renamed > earliest ? queue->renamed : earliest;
    pid_t tid = queue->key;
    char name[16];
    queue->renamed = 0;
    if (records && find_name(names, names->filter, records->process, tid, true, name))
        proc_records_thread_name(records, tid, name, time);
}

void kernel_names_note_sample(struct kernel_names *names, pid_t tid, uint64_t time, uint64_t earliest)
{
    struct rename_queue *queue = hmgetp_null(names->queues, tid);
    if (!queue)
        return;
    pass_renames(queue, time);
    queue->is_reported = false;
    if (queue->renamed)
        report(names, queue, earliest);
}

/* A thread that has already ended counts as new. */
static bool is_new(const struct process *process, pid_t tid)
{
    struct thread thread;
    return !threads_read(process, tid, &thread) ||
           process_age(&(struct process){ .start_time = thread.stat.start_time }) < NAMING_TIME;
}

bool kernel_names_find(struct kernel_names *names, const struct process_filter *filter,
                       const struct process *process, pid_t tid, bool is_first, char name[16])
{
    /* The first rename of a new thread takes its parent's name from it, which was never its own. */
    struct rename_queue *queue = hmgetp_null(names->queues, tid);
    bool has_parents_name = is_first && has_coming(queue) && is_new(process, tid);
    if (has_parents_name)
        queue->next++;
    return find_name(names, filter, process, tid, has_parents_name, name);
}

size_t kernel_names_count_unreported(struct kernel_names *names, const struct process_filter *filter,
                                     pid_t tid)
{
    read_renames(names, filter);
    const struct rename_queue *queue = hmgetp_null(names->queues, tid);
    return queue ? arrlenu(queue->coming) - queue->next + (queue->renamed != 0) : 0;
}

/* A Java name is read after its sample, so the reader has to hear of a rename in between, even if no further
 * sample comes. One is enough: the rest wait for the next sample. */
void kernel_names_end_round(struct kernel_names *names)
{
    for (size_t i = hmlenu(names->queues); i-- > 0;) {
        struct rename_queue *queue = &names->queues[i];
        pass_renames(queue, names->until);
        bool is_stale = queue->active + QUEUE_LIFETIME < names->until;
        if (queue->renamed && (!queue->is_reported || is_stale)) {
            queue->is_reported = true;
            report(names, queue, is_stale ? names->until : 0);
            queue = &names->queues[i];
        }
        if (has_coming(queue))
            arrdeln(queue->coming, 0, queue->next);
        else
            arrfree(queue->coming);
        queue->next = 0;
        if (!queue->coming && (!queue->is_reported || is_stale))
            (void)hmdel(names->queues, queue->key);
    }
    names->filter = NULL;
}

void kernel_names_free(struct kernel_names *names)
{
    for (size_t i = 0; i < hmlenu(names->queues); i++)
        arrfree(names->queues[i].coming);
    hmfree(names->queues);
}
