#include "attach/events/kernel/kernel_names.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/threads.h"

/* A name is looked up again this often, for renames that the filter does not see. A new thread has its
 * parent's name at first, so for this long it is looked up in each round. */
#define NAME_LIFETIME (250 * MILLISECOND)
#define IDLE_THREAD_TIME (10 * SECOND)

/* A new thread names itself within this time, even on a saturated machine. */
#define NAMING_TIME SECOND

struct known_thread {
    pid_t key, pid;
    char name[16];                /* as last reported */
    struct thread_rename *coming; /* an stb array: renames after the last sample, oldest first */
    size_t next;                  /* in coming */
    uint64_t renamed;             /* the last rename before those, if it has not been reported; or 0 */
    uint64_t first_sample, checked, active;
    bool is_sampled; /* since its last report */
};

static struct known_thread *find_thread(struct kernel_names *names, pid_t pid, pid_t tid)
{
    struct known_thread *known = hmgetp_null(names->threads, tid);
    if (!known) {
        hmputs(names->threads, ((struct known_thread){ tid, pid }));
        known = hmgetp(names->threads, tid);
    } else if (known->pid != pid) {
        *known = (struct known_thread){ tid, pid, .coming = known->coming, arrlenu(known->coming) };
    }
    known->active = names->until;
    return known;
}

/* This moves the threads in memory. */
static void read_renames(struct kernel_names *names)
{
    struct thread_rename rename;
    for (int i = 0; names->filter && i < RENAMES_MAX && process_filter_next_rename(names->filter, &rename);
         i++) {
        struct known_thread *known = find_thread(names, rename.pid, rename.tid);
        if (!known->coming)
            arrput(names->renamed, rename.tid);
        arrput(known->coming, rename);
    }
}

void kernel_names_begin_round(struct kernel_names *names, const struct process_filter *filter, uint64_t until)
{
    names->filter = filter;
    names->until = until;
    read_renames(names);
}

static bool has_coming(const struct known_thread *known)
{
    return known->next < arrlenu(known->coming);
}

static void pass_renames(struct known_thread *known, uint64_t time)
{
    while (has_coming(known) && known->coming[known->next].time <= time)
        known->renamed = known->coming[known->next++].time;
}

/* The name after the renames that have been passed. A rename tells the name before it. If none is left, the
 * name is the present one, which holds unless a further rename has come meanwhile. filter knows the name at
 * the latest sample, which is cheaper to ask for, and is still there when the thread has ended. */
static struct known_thread *find_name(struct kernel_names *names, const struct process_filter *filter,
                                      const struct process *process, struct known_thread *known,
                                      struct thread *found)
{
    pid_t tid = known->key;
    if (!has_coming(known)) {
        if (!(known->renamed && threads_read(process, tid, found)) &&
            !process_filter_thread_name(filter, tid, found->stat.name) && !threads_read(process, tid, found))
            return NULL;
        read_renames(names);
        known = hmgetp(names->threads, tid);
    }
    if (has_coming(known))
        memcpy(found->stat.name, known->coming[known->next].old_name, sizeof(found->stat.name));
    found->stat.name[sizeof(found->stat.name) - 1] = '\0';
    return known;
}

static void report(struct kernel_names *names, const struct process_filter *filter,
                   struct proc_records *records, struct known_thread *known, uint64_t time)
{
    struct thread found = { 0 };
    known = find_name(names, filter, records->process, known, &found);
    if (!known || (!known->renamed && strcmp(known->name, found.stat.name) == 0))
        return;
    memcpy(known->name, found.stat.name, sizeof(known->name));
    known->renamed = 0;
    known->is_sampled = false;
    proc_records_thread_name(records, known->key, known->name, time);
}

/* A thread that has already ended counts as new. */
static bool is_new(const struct process *process, pid_t tid)
{
    struct thread thread;
    return !threads_read(process, tid, &thread) ||
           process_age(&(struct process){ .start_time = thread.stat.start_time }) < NAMING_TIME;
}

void kernel_names_note_sample(struct kernel_names *names, const struct process_filter *filter,
                              struct proc_records *records, struct named_sample sample)
{
    struct known_thread *known = find_thread(names, records->process->status.pid, sample.tid);
    pass_renames(known, sample.time);
    if (!known->first_sample || known->first_sample < sample.since) {
        known->first_sample = names->until;
        known->checked = 0;
        known->name[0] = '\0';
        /* The first rename of a new thread takes its parent's name from it, which was never its own. */
        if (!known->renamed && has_coming(known) && is_new(records->process, sample.tid))
            known->renamed = known->coming[known->next++].time;
    }
    bool is_young = names->until < known->first_sample + NAME_LIFETIME;
    if (known->renamed || names->until > known->checked + (is_young ? 0 : NAME_LIFETIME)) {
        /* An old rename cannot be dated truly: perf has sorted that round already. */
        bool is_exact = known->renamed > sample.earliest && known->renamed <= sample.time;
        known->checked = names->until;
        report(names, filter, records, known, is_exact ? known->renamed : sample.earliest);
    }
    hmgetp(names->threads, sample.tid)->is_sampled = true;
}

/* A Java name is read after its sample, so the reader has to hear of a rename in between, even if no further
 * sample comes. */
static void report_rename_after_sample(struct kernel_names *names, pid_t tid)
{
    struct known_thread *known = hmgetp(names->threads, tid);
    pass_renames(known, names->until);
    struct proc_records *records = known->renamed && known->is_sampled && names->filter
                                       ? names->records_of(names->context, known->pid)
                                       : NULL;
    if (records)
        report(names, names->filter, records, known, known->renamed);
}

static void forget_idle_threads(struct kernel_names *names)
{
    for (size_t i = hmlenu(names->threads); i-- > 0;)
        if (names->threads[i].active < names->swept && !names->threads[i].coming)
            (void)hmdel(names->threads, names->threads[i].key);
    names->swept = names->until;
}

void kernel_names_end_round(struct kernel_names *names)
{
    for (size_t i = 0; i < arrlenu(names->renamed); i++)
        report_rename_after_sample(names, names->renamed[i]);
    for (size_t i = arrlenu(names->renamed); i-- > 0;) {
        struct known_thread *known = hmgetp(names->threads, names->renamed[i]);
        if (has_coming(known)) {
            arrdeln(known->coming, 0, known->next);
        } else {
            arrfree(known->coming);
            arrdelswap(names->renamed, i);
        }
        known->next = 0;
    }
    if (names->until > names->swept + IDLE_THREAD_TIME)
        forget_idle_threads(names);
    names->filter = NULL;
}

void kernel_names_free(struct kernel_names *names)
{
    for (size_t i = 0; i < hmlenu(names->threads); i++)
        arrfree(names->threads[i].coming);
    hmfree(names->threads);
    arrfree(names->renamed);
}
