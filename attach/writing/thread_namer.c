/* A name is read a moment after the sample that calls for it. Where two readings agree, the name counts for
 * the samples between them; where they differ, those samples keep the kernel's name. A thread that is newer
 * than the recording has its first name from its start. */
#include "attach/writing/thread_namer.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/process/threads.h"
#include "attach/threads/java_threads.h"

/* A busy thread's name is looked at no more often, however short the rounds are. */
#define LOOK_INTERVAL (30 * MILLISECOND)

/* Another string can come to lie at the address of the old one, so the text is read now and then. */
#define TEXT_LIFETIME (5 * SECOND)

/* No name can be read in a collector's pause, or once the thread has ended. The last one serves for this
 * long. */
#define GRACE (250 * MILLISECOND)

/* The collector's own threads never have a Java name, so the wait doubles with each failure. */
#define FIRST_RETRY MILLISECOND
#define LAST_RETRY SECOND

#define URGENT_TIME SECOND
#define IDLE_TIME (3 * SECOND)
#define THREADS_MAX 65536
#define KERNEL_NAME_MAX 15

/* The launcher attaches the main thread again under this name, once main() has returned. */
#define ENDING_MAIN "DestroyJavaVM"

struct named_jvm {
    struct jvm *jvm;
    struct java_threads *threads; /* NULL while they cannot be read */
    bool has_own_ids;
    uint64_t listed; /* when the list was last read */
    struct {
        pid_t key; /* as in the list */
        char *value;
    } * first_names; /* from before sampling began */
};

/* Times are on the clock of the samples. */
struct named_thread {
    pid_t key, pid, listed_id;
    struct named_jvm *jvm;
    char kernel_name[KERNEL_NAME_MAX + 1];
    char *java_name; /* as last read, or NULL */
    struct name_source source;
    bool is_in_file, shows_java_name;
    uint64_t written; /* the time of the last record that names it */
    uint64_t sampled, read, confirmed, due, retry;
};

struct thread_namer {
    struct perf_header *header;
    struct perf_writer *writer;
    struct {
        const struct jvm *key;
        struct named_jvm *value;
    } * jvms;
    struct named_thread *threads;
    /* perf sorts a round only with the next, so nothing may be dated before the last but one has ended. */
    uint64_t latest, round_end, settled;
    uint64_t missed; /* when a thread with a long name last ended before we had read it */
    bool has_begun_anew;
};

struct thread_namer *thread_namer_create(void)
{
    return must_calloc(1, sizeof(struct thread_namer));
}

void thread_namer_begin(struct thread_namer *namer, struct perf_header *header, struct perf_writer *writer)
{
    namer->header = header;
    namer->writer = writer;
}

static void free_jvm(struct named_jvm *named)
{
    for (size_t i = 0; i < hmlenu(named->first_names); i++)
        free(named->first_names[i].value);
    hmfree(named->first_names);
    java_threads_free(named->threads);
    free(named);
}

void thread_namer_free(struct thread_namer *namer)
{
    if (!namer)
        return;
    for (size_t i = 0; i < hmlenu(namer->threads); i++)
        free(namer->threads[i].java_name);
    hmfree(namer->threads);
    for (size_t i = 0; i < hmlenu(namer->jvms); i++)
        free_jvm(namer->jvms[i].value);
    hmfree(namer->jvms);
    free(namer);
}

static uint64_t later_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Of two records with one time, the later in the file counts. */
static void write_name(struct thread_namer *namer, struct named_thread *thread, const char *name,
                       uint64_t time)
{
    const struct perf_event_attr *attr = &namer->header->events[0].attr;
    const pid_t ids[] = { thread->pid, thread->key };
    uint64_t words[JAVA_TEXT_MAX / 8 + 16] = { 0 };
    size_t trailer = 2 + (strlen(name) + 8) / 8, at = trailer;
    thread->is_in_file = true;
    thread->shows_java_name = name == thread->java_name;
    thread->written = later_of(later_of(time, thread->written), namer->settled);
    namer->latest = later_of(namer->latest, thread->written);
    stpcpy(mempcpy(&words[1], ids, sizeof(ids)), name);
    if (attr->sample_type & PERF_SAMPLE_TID)
        memcpy(&words[at++], ids, sizeof(ids));
    if (attr->sample_type & PERF_SAMPLE_TIME)
        words[at] = thread->written;
    const struct perf_event_header head = { PERF_RECORD_COMM, 0,
                                            (uint16_t)(8 * trailer + perf_trailer_size(attr)) };
    memcpy(words, &head, sizeof(head));
    perf_writer_add(namer->writer, words, head.size);
}

static void show_kernel_name(struct thread_namer *namer, struct named_thread *thread, uint64_t time)
{
    if (thread->shows_java_name)
        write_name(namer, thread, thread->kernel_name, time);
}

static struct named_jvm *find_jvm(struct thread_namer *namer, struct jvm *jvm)
{
    struct named_jvm *named = hmget(namer->jvms, jvm);
    if (!named) {
        named = must_calloc(1, sizeof(*named));
        *named = (struct named_jvm){ jvm, .has_own_ids = !process_shares_namespace(&jvm->process, "pid") };
        hmput(namer->jvms, jvm, named);
    }
    return named;
}

static bool open_threads(struct named_jvm *named)
{
    struct thread_layout layout;
    if (!named->jvm->structs)
        return false;
    if (!named->threads && !thread_layout_load(&layout, named->jvm->structs))
        named->threads = java_threads_create(named->jvm->memory, &layout);
    return named->threads != NULL;
}

void thread_namer_note_jvm(struct thread_namer *namer, struct jvm *jvm)
{
    struct named_jvm *named = find_jvm(namer, jvm);
    struct java_thread_name name;
    if (!open_threads(named) || !thread_list_update(&named->threads->list))
        return;
    for (size_t i = 0; i < hmlenu(named->threads->list.by_id); i++) {
        pid_t id = named->threads->list.by_id[i].key;
        if (java_threads_name(named->threads, id, &name))
            hmput(named->first_names, id, must_format("%s", name.text));
    }
}

static bool read_name(struct named_thread *thread, uint64_t now, struct java_thread_name *name)
{
    struct named_jvm *named = thread->jvm;
    pid_t id = named->has_own_ids ? threads_inner_id(&named->jvm->process, thread->key) : thread->key;
    if (!id)
        return false;
    thread->listed_id = id;
    if (named->listed <= thread->sampled && !thread_list_find(&named->threads->list, id) &&
        thread_list_update(&named->threads->list))
        named->listed = now;
    return java_threads_name(named->threads, id, name) && strcmp(name->text, ENDING_MAIN) != 0;
}

static void note_failure(struct thread_namer *namer, struct named_thread *thread, uint64_t now)
{
    struct thread alive;
    if (!thread->java_name && !thread->retry && strlen(thread->kernel_name) == KERNEL_NAME_MAX &&
        thread->jvm->threads && !threads_read(&thread->jvm->jvm->process, thread->key, &alive))
        namer->missed = now;
    if (thread->sampled > thread->confirmed + GRACE)
        show_kernel_name(namer, thread, thread->sampled - 1);
    thread->retry = thread->retry < LAST_RETRY / 2 ? 2 * thread->retry + FIRST_RETRY : LAST_RETRY;
    thread->due = now + thread->retry;
}

static void take_name(struct thread_namer *namer, struct named_thread *thread,
                      const struct java_thread_name *name, uint64_t now)
{
    thread->source = name->source;
    thread->read = now;
    if (thread->java_name && strcmp(name->text, thread->java_name) == 0)
        return;
    const char *first = hmget(thread->jvm->first_names, thread->listed_id);
    bool is_first = !thread->java_name && (!first || strcmp(first, name->text) == 0);
    show_kernel_name(namer, thread, thread->confirmed);
    free(thread->java_name);
    thread->java_name = must_format("%s", name->text);
    write_name(namer, thread, thread->java_name, is_first ? 0 : now);
}

static void update_name(struct thread_namer *namer, struct named_thread *thread)
{
    struct java_thread_name name;
    uint64_t now = sample_clock_now();
    bool is_open = open_threads(thread->jvm);
    if (!is_open || now > thread->read + TEXT_LIFETIME ||
        !java_threads_keeps_name(thread->jvm->threads, thread->source)) {
        if (!is_open || !read_name(thread, now, &name)) {
            note_failure(namer, thread, now);
            return;
        }
        take_name(namer, thread, &name, now);
    }
    if (!thread->shows_java_name)
        write_name(namer, thread, thread->java_name, 0);
    thread->retry = 0;
    thread->confirmed = now;
    thread->due = now + LOOK_INTERVAL;
}

static struct named_thread *find_thread(struct thread_namer *namer, pid_t tid)
{
    struct named_thread *thread = hmgetp_null(namer->threads, tid);
    if (thread)
        return thread;
    hmputs(namer->threads, (struct named_thread){ tid });
    return &namer->threads[hmlen(namer->threads) - 1];
}

static void repeat_kernel_name(struct thread_namer *namer, struct named_thread *thread, const struct jvm *jvm)
{
    struct thread found;
    if (threads_read(&jvm->process, thread->key, &found))
        memcpy(thread->kernel_name, found.stat.name, KERNEL_NAME_MAX);
    if (thread->kernel_name[0])
        write_name(namer, thread, thread->kernel_name, 0);
}

void thread_namer_note_sample(struct thread_namer *namer, struct jvm *jvm, const struct perf_sample *sample)
{
    struct named_thread *thread = find_thread(namer, sample->tid);
    namer->latest = later_of(namer->latest, sample->time);
    thread->sampled = sample->time;
    if (sample->time >= thread->due) {
        thread->pid = sample->pid;
        thread->jvm = find_jvm(namer, jvm);
        if (namer->has_begun_anew && !thread->is_in_file)
            repeat_kernel_name(namer, thread, jvm);
        update_name(namer, thread);
    }
}

uint64_t thread_namer_tell(struct thread_namer *namer, pid_t pid, pid_t tid, const char *name, uint64_t time)
{
    struct named_thread *thread = find_thread(namer, tid);
    thread->sampled = later_of(time, later_of(thread->sampled, namer->settled) + 1);
    namer->latest = later_of(namer->latest, thread->sampled);
    if (thread->pid != pid || !thread->java_name || strcmp(thread->java_name, name) != 0) {
        free(thread->java_name);
        thread->java_name = must_format("%s", name);
        thread->pid = pid;
        write_name(namer, thread, thread->java_name, thread->sampled);
    }
    return thread->sampled;
}

/* We hear of this late, and may have read the Java name that caused it already. */
static void note_kernel_name(struct thread_namer *namer, pid_t tid, const char *name, uint64_t time)
{
    struct named_thread *thread = find_thread(namer, tid);
    *(char *)mempcpy(thread->kernel_name, name, strnlen(name, KERNEL_NAME_MAX)) = '\0';
    thread->is_in_file = true;
    if (time < thread->written) {
        /* Our record comes after this one, and must not leave an older name of the kernel's in force. */
        if (!thread->shows_java_name && thread->jvm)
            write_name(namer, thread, thread->kernel_name, time);
        return;
    }
    bool goes_on = thread->shows_java_name && strncmp(thread->java_name, name, strlen(name)) == 0;
    thread->shows_java_name = false;
    thread->written = time;
    thread->due = thread->retry = 0;
    if (goes_on)
        write_name(namer, thread, thread->java_name, time);
}

static void forget_thread(struct thread_namer *namer, pid_t tid)
{
    struct named_thread *thread = hmgetp_null(namer->threads, tid);
    if (thread) {
        free(thread->java_name);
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
    free_jvm(named);
}

void thread_namer_begin_anew(struct thread_namer *namer)
{
    for (size_t i = hmlenu(namer->threads); i-- > 0;) {
        struct named_thread *thread = &namer->threads[i];
        if (!thread->is_in_file || !thread->jvm) {
            forget_thread(namer, thread->key);
        } else {
            thread->is_in_file = thread->shows_java_name = false;
            thread->written = thread->due = 0;
        }
    }
    namer->settled = namer->round_end = 0;
    namer->has_begun_anew = true;
}

/* Readers give a new thread its parent's name, which must not be the Java name. */
static void note_fork(struct thread_namer *namer, const struct perf_task *fork, uint64_t time)
{
    struct named_thread parent = *find_thread(namer, (pid_t)fork->parent_tid);
    forget_thread(namer, (pid_t)fork->tid);
    note_kernel_name(namer, (pid_t)fork->tid, parent.kernel_name, time);
    struct named_thread *thread = find_thread(namer, (pid_t)fork->tid);
    thread->pid = (pid_t)fork->pid;
    /* A parent that has no Java name yet may still get one that reaches back. */
    if (parent.kernel_name[0] && hmlen(namer->jvms) > 0)
        write_name(namer, thread, thread->kernel_name, time);
}

void thread_namer_note_record(struct thread_namer *namer, const struct perf_event_header *record)
{
    if (record->type != PERF_RECORD_COMM && record->type != PERF_RECORD_FORK)
        return;
    pid_t tid;
    uint64_t time = perf_record_time(namer->header, record);
    const char *name = perf_parse_thread_name(record, &tid);
    const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK);
    if (name)
        note_kernel_name(namer, tid, name, time);
    else if (fork && time) /* perf makes up forks for the threads that it finds running */
        note_fork(namer, fork, time);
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

void thread_namer_end_round(struct thread_namer *namer)
{
    for (size_t i = 0; i < hmlenu(namer->threads); i++) {
        struct named_thread *thread = &namer->threads[i];
        if (thread->jvm && thread->sampled > later_of(thread->confirmed, namer->settled))
            update_name(namer, thread);
    }
    if (hmlen(namer->threads) > THREADS_MAX)
        forget_idle_threads(namer);
    namer->settled = namer->round_end;
    namer->round_end = namer->latest;
}

bool thread_namer_is_urgent(const struct thread_namer *namer)
{
    return namer->missed && sample_clock_now() < namer->missed + URGENT_TIME;
}
