#include "attach/record/thread_names/thread_namer.h"

#include "attach/record/thread_names/named_thread.h"

#define URGENT_TIME SECOND
#define IDLE_TIME (3 * SECOND)
#define THREADS_MAX 65536

struct thread_namer *thread_namer_create(struct thread_namer_ports ports)
{
    struct thread_namer *namer = must_calloc(1, sizeof(*namer));
    namer->ports = ports;
    return namer;
}

void thread_namer_free(struct thread_namer *namer)
{
    if (!namer)
        return;
    for (size_t i = 0; i < hmlenu(namer->threads); i++)
        free(namer->threads[i].java.text);
    hmfree(namer->threads);
    for (size_t i = 0; i < hmlenu(namer->jvms); i++)
        named_jvm_free(namer->jvms[i].value);
    hmfree(namer->jvms);
    arrfree(namer->paused);
    free(namer);
}

static struct named_jvm *find_jvm(struct thread_namer *namer, struct jvm *jvm)
{
    struct named_jvm *named = hmget(namer->jvms, jvm);
    if (!named) {
        named = must_calloc(1, sizeof(*named));
        named->jvm = jvm;
        hmput(namer->jvms, jvm, named);
    }
    return named;
}

void thread_namer_note_jvm(struct thread_namer *namer, struct jvm *jvm)
{
    named_jvm_read_first_names(find_jvm(namer, jvm));
}

void named_thread_assign_jvm(struct thread_namer *namer, struct named_thread *thread, struct jvm *jvm)
{
    thread->pid = jvm->pid;
    thread->jvm = find_jvm(namer, jvm);
}

void thread_namer_note_sample(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t time)
{
    struct named_thread *thread = find_thread(namer, tid);
    namer->latest = later_of(namer->latest, time);
    if (time >= thread->due || time >= thread->next_lookup) {
        named_thread_assign_jvm(namer, thread, jvm);
        kernel_name_look_up(namer, thread, time, false);
    }
    thread->sampled = time;
    if (time >= thread->due)
        java_name_update(namer, thread);
}

uint64_t thread_namer_tell(struct thread_namer *namer, pid_t pid, pid_t tid, const char *name, uint64_t time)
{
    struct named_thread *thread = find_thread(namer, tid);
    thread->sampled = later_of(time, later_of(thread->sampled, namer->settled) + 1);
    namer->latest = later_of(namer->latest, thread->sampled);
    if (thread->pid != pid || !thread->shows_java_name || !thread->java.text ||
        strcmp(thread->java.text, name) != 0) {
        free(thread->java.text);
        thread->java.text = must_format("%s", name);
        thread->pid = pid;
        write_name(namer, thread, thread->java.text, thread->sampled);
    }
    return thread->sampled;
}

static void forget_thread(struct thread_namer *namer, pid_t tid)
{
    struct named_thread *thread = hmgetp_null(namer->threads, tid);
    if (thread) {
        free(thread->java.text);
        (void)hmdel(namer->threads, tid);
    }
}

void thread_namer_forget_jvm(struct thread_namer *namer, const struct jvm *jvm)
{
    struct named_jvm *named = hmget(namer->jvms, jvm);
    if (!named)
        return;
    for (size_t i = hmlenu(namer->threads); i-- > 0;)
        if (namer->threads[i].jvm == named)
            forget_thread(namer, namer->threads[i].key);
    (void)hmdel(namer->jvms, jvm);
    named_jvm_free(named);
}

void thread_namer_begin_anew(struct thread_namer *namer)
{
    for (size_t i = hmlenu(namer->threads); i-- > 0;) {
        struct named_thread *thread = &namer->threads[i];
        if (!thread->is_in_file || !thread->jvm) {
            forget_thread(namer, thread->key);
        } else {
            thread->is_in_file = thread->shows_java_name = thread->is_dated_back = false;
            thread->written = thread->due = thread->next_lookup = 0;
        }
    }
    namer->settled = namer->round_end = namer->reports_end = 0;
}

/* Readers give a new thread its parent's name, which must not be the Java name. */
void thread_namer_note_fork(struct thread_namer *namer, pid_t pid, pid_t tid, pid_t parent_tid, uint64_t time)
{
    struct named_thread parent = *find_thread(namer, parent_tid);
    forget_thread(namer, tid);
    struct named_thread *thread = find_thread(namer, tid);
    kernel_name_take(namer, thread, parent.kernel_name, time);
    thread->pid = pid;
    thread->is_reported = parent.kernel_name[0] != '\0';
    thread->has_parents_name = true;
    /* A parent that has no Java name yet may still get one that reaches back. */
    if (parent.kernel_name[0] && hmlen(namer->jvms) > 0)
        write_name(namer, thread, thread->kernel_name, time);
}

static void forget_idle_threads(struct thread_namer *namer)
{
    for (size_t i = hmlenu(namer->threads); i-- > 0;) {
        struct named_thread *thread = &namer->threads[i];
        if (later_of(thread->sampled, thread->written) + IDLE_TIME < namer->latest) {
            show_kernel_name(namer, thread, thread->sampled + 1);
            forget_thread(namer, thread->key);
        }
    }
}

/* A thread that meets a pause again joins the list again, and shows that the others need not be tried. */
void thread_namer_read_after_pause(struct thread_namer *namer)
{
    while (arrlen(namer->paused) > 0) {
        pid_t tid = arrpop(namer->paused);
        struct named_thread *thread = hmgetp_null(namer->threads, tid);
        if (!thread || !thread->jvm)
            continue;
        thread->awaits_end_of_pause = false;
        if (!thread->shows_java_name)
            java_name_update(namer, thread);
        if (thread->awaits_end_of_pause)
            return;
    }
}

void thread_namer_end_reports(struct thread_namer *namer, uint64_t time)
{
    namer->reports_end = time;
}

/* A thread that renames itself may have done so again between the end of the reports and our reading. */
static void expect_unreported_rename(struct thread_namer *namer, struct named_thread *thread)
{
    uint64_t end = namer->reports_end;
    if (!thread->is_dated_back ||
        !(reports_renames(thread, end) || (thread->reports > 1 && thread->dated_back_from > end)))
        return;
    java_name_take_back_unproved(namer, thread, end);
    if (thread->rests && thread->shows_java_name)
        write_name(namer, thread, thread->java.text, thread->confirmed);
}

void thread_namer_end_round(struct thread_namer *namer)
{
    for (size_t i = 0; i < hmlenu(namer->threads); i++) {
        struct named_thread *thread = &namer->threads[i];
        if (thread->jvm && thread->sampled > later_of(thread->confirmed, namer->settled))
            java_name_update(namer, thread);
        if (namer->reports_end)
            expect_unreported_rename(namer, thread);
    }
    if (hmlen(namer->threads) > THREADS_MAX)
        forget_idle_threads(namer);
    namer->settled = namer->round_end;
    namer->round_end = namer->latest;
}

bool thread_namer_is_urgent(const struct thread_namer *namer)
{
    return namer->missed && namer->ports.clock->now() < namer->missed + URGENT_TIME;
}
