/* A name is read a moment after the sample that calls for it. When a thread sets its own name, the kernel
 * reports that, so a reading counts from the last report before it to the next one after it. Reports come
 * later than readings, so a name that was dated back can have to be taken back. Wherever no reading counts,
 * the kernel's 15 bytes stand.
 *
 * Nobody reports it when one thread names another. Then a name counts between two readings that agree, unless
 * it keeps changing. A thread that is newer than the recording has its first name from its start. */
#include "attach/record/thread_namer.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/os/threads.h"
#include "attach/record/name_readings.h"

/* A busy thread's name is looked at no more often, however short the rounds are. */
#define LOOK_INTERVAL (30 * MILLISECOND)

/* No name can be read in a collector's pause, or once the thread has ended. The last one serves for this
 * long. */
#define GRACE (250 * MILLISECOND)

/* The collector's own threads never have a Java name, so the wait doubles with each failure. */
#define FIRST_RETRY MILLISECOND
#define LAST_RETRY SECOND

/* A thread that renames itself twice within this time is likely to do so again before we can read the name.
 */
#define RESTLESS_TIME (20 * MILLISECOND)

/* A name that has changed unreported twice within this time counts again only when it has held for as long.
 */
#define CALM_TIME SECOND

#define URGENT_TIME SECOND
#define IDLE_TIME (3 * SECOND)
#define THREADS_MAX 65536
#define KERNEL_NAME_MAX 15

/* For a wait, if the thread has changed its name at the very moment of the look. */
#define RENAMED_THREAD "[renamed thread]"

/* Times are on the clock of the samples. */
struct named_thread {
    pid_t key, pid;
    struct named_jvm *jvm;
    char kernel_name[KERNEL_NAME_MAX + 1];
    struct read_name java;
    bool is_in_file, shows_java_name;
    uint64_t written; /* the time of the last record that names it */
    uint64_t sampled, confirmed, due, retry;

    /* The kernel's reports. The first is of the name that a thread begins with, and is no rename. */
    uint64_t reports, reported, restless_until;
    bool has_parents_name;

    /* The Java name that is shown from this time on rests on one reading, at the other time. */
    bool is_dated_back;
    uint64_t dated_back_to, dated_back_from;

    uint64_t changed, distrusted_until, previous_name_since; /* by the readings */
    bool rests;                                              /* the last reading was of a thread at rest */
    bool is_prepared;                                        /* for that, by a reading just before */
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
    free(namer);
}

static uint64_t later_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Of two records with one time, the later in the file counts. */
static void write_record(struct thread_namer *namer, const struct named_thread *thread, const char *name,
                         uint64_t time)
{
    const struct perf_event_attr *attr = &namer->header->events[0].attr;
    const pid_t ids[] = { thread->pid, thread->key };
    uint64_t words[JAVA_TEXT_MAX / 8 + 16] = { 0 };
    size_t trailer = 2 + (strlen(name) + 8) / 8, at = trailer;
    stpcpy(mempcpy(&words[1], ids, sizeof(ids)), name);
    if (attr->sample_type & PERF_SAMPLE_TID)
        memcpy(&words[at++], ids, sizeof(ids));
    if (attr->sample_type & PERF_SAMPLE_TIME)
        words[at] = time;
    const struct perf_event_header head = { PERF_RECORD_COMM, 0,
                                            (uint16_t)(8 * trailer + perf_trailer_size(attr)) };
    memcpy(words, &head, sizeof(head));
    perf_writer_add(namer->writer, words, head.size);
}

/* From time on, or as early as possible after that. */
static void write_name(struct thread_namer *namer, struct named_thread *thread, const char *name,
                       uint64_t time)
{
    thread->is_in_file = true;
    thread->shows_java_name = name == thread->java.text;
    thread->written = later_of(later_of(time, thread->written), namer->settled);
    namer->latest = later_of(namer->latest, thread->written);
    write_record(namer, thread, name, thread->written);
}

/* Shows the Java name from the thread's last record on, going by a reading at the given time. */
static void date_back(struct thread_namer *namer, struct named_thread *thread, uint64_t reading)
{
    write_name(namer, thread, thread->java.text, 0);
    thread->is_dated_back = true;
    thread->dated_back_to = thread->written;
    thread->dated_back_from = reading;
}

static bool reports_renames(const struct named_thread *thread, uint64_t now)
{
    return thread->reports > 1 && now < thread->reported + CALM_TIME;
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
        named = named_jvm_create(jvm);
        hmput(namer->jvms, jvm, named);
    }
    return named;
}

void thread_namer_note_jvm(struct thread_namer *namer, struct jvm *jvm)
{
    named_jvm_read_first_names(find_jvm(namer, jvm));
}

static enum reading read_java_name(struct named_thread *thread, uint64_t seen, uint64_t now)
{
    return read_name_renew(&thread->java, thread->jvm, thread->key, seen, now);
}

static void note_failure(struct thread_namer *namer, struct named_thread *thread, uint64_t now)
{
    struct thread alive;
    if (!thread->java.text && !thread->retry && strlen(thread->kernel_name) == KERNEL_NAME_MAX &&
        thread->jvm->threads && !threads_read(&thread->jvm->jvm->process, thread->key, &alive))
        namer->missed = now;
    if (thread->sampled > thread->confirmed + GRACE)
        show_kernel_name(namer, thread, thread->sampled - 1);
    thread->retry = thread->retry < LAST_RETRY / 2 ? 2 * thread->retry + FIRST_RETRY : LAST_RETRY;
    thread->due = now + thread->retry;
}

/* A name that changes this quickly may also have changed and changed back between two readings that agreed.
 * So the last two are taken back whole. */
static void distrust(struct thread_namer *namer, struct named_thread *thread, uint64_t now)
{
    if (now >= thread->distrusted_until && thread->kernel_name[0]) {
        write_record(namer, thread, thread->kernel_name,
                     later_of(thread->previous_name_since, namer->settled));
        show_kernel_name(namer, thread, thread->written);
    }
    thread->distrusted_until = now + CALM_TIME;
}

static void note_change(struct thread_namer *namer, struct named_thread *thread, uint64_t now)
{
    if (!reports_renames(thread, now) && thread->sampled > thread->changed) {
        if (thread->changed && now < thread->changed + CALM_TIME)
            distrust(namer, thread, now);
        thread->previous_name_since = thread->written;
        /* Samples of a wait come later than its reading. */
        show_kernel_name(namer, thread,
                         thread->rests ? later_of(thread->sampled, thread->confirmed + 2) - 1
                                       : thread->confirmed);
    }
    thread->changed = now;
}

static bool is_distrusted(const struct named_thread *thread, uint64_t now)
{
    return now < thread->distrusted_until && !reports_renames(thread, now);
}

static void confirm(struct named_thread *thread, uint64_t now, bool rests)
{
    thread->retry = 0;
    thread->confirmed = now;
    thread->due = now + LOOK_INTERVAL;
    thread->rests = rests;
}

static void update_name(struct thread_namer *namer, struct named_thread *thread)
{
    uint64_t now = sample_clock_now();
    if (thread->sampled < thread->restless_until && !thread->shows_java_name)
        return;
    enum reading reading = read_java_name(thread, thread->sampled, now);
    if (reading == READING_FAILED) {
        note_failure(namer, thread, now);
        return;
    }
    bool is_after_report = thread->reports > 1 && !thread->shows_java_name;
    if (reading == READING_NEW)
        note_change(namer, thread, now);
    if (is_distrusted(thread, now))
        show_kernel_name(namer, thread, now);
    else if ((reading == READING_NEW && !is_after_report) ||
             (thread->distrusted_until && !thread->shows_java_name))
        write_name(namer, thread, thread->java.text, now);
    else if (!thread->shows_java_name)
        date_back(namer, thread, now);
    if (thread->shows_java_name)
        thread->distrusted_until = 0;
    confirm(thread, now, false);
}

static struct named_thread *find_thread(struct thread_namer *namer, pid_t tid)
{
    struct named_thread *thread = hmgetp_null(namer->threads, tid);
    if (thread)
        return thread;
    hmputs(namer->threads, (struct named_thread){ tid });
    return &namer->threads[hmlen(namer->threads) - 1];
}

static void repeat_kernel_name(struct thread_namer *namer, struct named_thread *thread, const struct jvm *jvm,
                               uint64_t time)
{
    struct thread found;
    if (threads_read(&jvm->process, thread->key, &found))
        memcpy(thread->kernel_name, found.stat.name, KERNEL_NAME_MAX);
    if (thread->kernel_name[0])
        write_name(namer, thread, thread->kernel_name, time);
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
            repeat_kernel_name(namer, thread, jvm, 0);
        update_name(namer, thread);
    }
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

static struct named_thread *find_resting_thread(struct thread_namer *namer, struct jvm *jvm, pid_t tid)
{
    struct named_thread *thread = find_thread(namer, tid);
    thread->pid = jvm->pid;
    thread->jvm = find_jvm(namer, jvm);
    return thread;
}

void thread_namer_prepare_rest(struct thread_namer *namer, pid_t tid, uint64_t last_rest)
{
    struct named_thread *thread = hmgetp_null(namer->threads, tid);
    if (!thread || !thread->jvm)
        return;
    if (thread->rests)
        thread->confirmed = later_of(thread->confirmed, last_rest + 1);
    thread->rests = false;
    if (!thread->changed)
        return;
    uint64_t now = sample_clock_now();
    if (is_distrusted(thread, now))
        show_kernel_name(namer, thread, thread->confirmed);
    thread->is_prepared = true;
    if (read_java_name(thread, thread->sampled, now) != READING_NEW)
        return;
    note_change(namer, thread, now);
    if (thread->shows_java_name)
        write_name(namer, thread, thread->java.text, now);
    thread->confirmed = now;
}

bool thread_namer_note_rest(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t time)
{
    struct named_thread *thread = find_resting_thread(namer, jvm, tid);
    bool was_prepared = thread->is_prepared;
    thread->is_prepared = false;
    if (time < thread->due && thread->retry)
        return false;
    enum reading reading = read_java_name(thread, time, time);
    if (reading == READING_FAILED) {
        if (thread->changed)
            repeat_kernel_name(namer, thread, jvm, time);
        return thread->changed;
    }
    if (reading == READING_NEW)
        note_change(namer, thread, time);
    if (reading == READING_NEW && was_prepared) {
        write_name(namer, thread, RENAMED_THREAD, time);
        return true;
    }
    if (reading == READING_NEW || !thread->shows_java_name)
        write_name(namer, thread, thread->java.text, time);
    confirm(thread, time, true);
    return true;
}

/* Thread.setName changes the Java name just before the kernel's. So a reading also fails to count if the
 * thread may have been between the two, which only a sample after the reading rules out. */
static void take_back_unproved_name(struct thread_namer *namer, struct named_thread *thread, uint64_t renamed)
{
    uint64_t from = later_of(thread->dated_back_to, namer->settled);
    bool is_proved =
        renamed > thread->dated_back_from && (thread->rests || thread->sampled > thread->dated_back_from);
    if (thread->is_dated_back && !is_proved && !thread->has_parents_name && thread->kernel_name[0] &&
        from < renamed)
        write_record(namer, thread, thread->kernel_name, from);
    thread->is_dated_back = false;
}

/* We hear of this late, and may have read the Java name that caused it already. */
static void note_kernel_name(struct thread_namer *namer, pid_t tid, const char *name, uint64_t time)
{
    struct named_thread *thread = find_thread(namer, tid);
    thread->is_in_file = true;
    if (time < thread->reported) /* perf does not sort its records */
        return;
    take_back_unproved_name(namer, thread, time);
    *(char *)mempcpy(thread->kernel_name, name, strnlen(name, KERNEL_NAME_MAX)) = '\0';
    if (thread->reports > 1 && time < thread->reported + RESTLESS_TIME)
        thread->restless_until = time + RESTLESS_TIME;
    thread->reports++;
    thread->reported = time;
    thread->has_parents_name = false;
    if (time < thread->written) {
        /* Our record comes after this one, and must not leave an older name of the kernel's in force. */
        if (!thread->shows_java_name && thread->jvm)
            write_name(namer, thread, thread->kernel_name, time);
        return;
    }
    bool was_read_since = thread->shows_java_name && thread->confirmed > time;
    thread->shows_java_name = false;
    thread->written = time;
    thread->due = thread->retry = 0;
    if (was_read_since && time >= thread->restless_until)
        date_back(namer, thread, thread->confirmed);
    else if (was_read_since && thread->rests)
        write_name(namer, thread, thread->java.text, thread->confirmed);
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
    thread->reports = 0;
    thread->has_parents_name = true;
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

void thread_namer_note_looked_up_name(struct thread_namer *namer, pid_t tid, const char *name, uint64_t time)
{
    uint64_t reports = find_thread(namer, tid)->reports;
    note_kernel_name(namer, tid, name, time);
    find_thread(namer, tid)->reports = reports;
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
