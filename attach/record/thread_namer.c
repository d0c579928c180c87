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

/* A busy thread's name is looked at no more often, however short the rounds are. */
#define LOOK_INTERVAL (30 * MILLISECOND)

/* No name can be read once the thread has ended. The last one serves for this long. */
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

/* Without reports, the kernel's name is looked up again after ever longer pauses, since a new thread has its
 * parent's name at first. Only a source that knows the names is still asked after the longest one. */
#define FIRST_LOOKUP_PAUSE MILLISECOND
#define LAST_LOOKUP_PAUSE (250 * MILLISECOND)

/* A reading takes a few microseconds, unless we lose the CPU during it. */
#define SLOW_READING (50 * MICROSECOND)
#define REPEATS_MAX 3

/* During a longer look at its stack, a thread has had the time to change its name and change it back. */
#define QUICK_LOOK MILLISECOND

#define URGENT_TIME SECOND
#define IDLE_TIME (3 * SECOND)
#define THREADS_MAX 65536
#define KERNEL_NAME_MAX 15

/* For samples from a moment at which the thread changed its name, if nothing tells which one it had. */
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
    bool is_reported, has_parents_name;
    uint64_t first_lookup, next_lookup;
    /* Its only name is from the list of threads, which was made before the reports began. */
    bool is_only_listed;
    /* When a name was looked up for earlier samples; 0 once a report has followed. */
    uint64_t looked_up_late;

    /* The Java name that is shown from this time on rests on one reading, at the other time. */
    bool is_dated_back;
    uint64_t dated_back_to, dated_back_from;

    uint64_t changed, distrusted_until, previous_name_since; /* by the readings */
    bool rests;                                              /* the last reading was of a thread at rest */
    bool awaits_end_of_pause;
    /* The last record is for a wait, and neither an older report nor a later reading may replace it. */
    bool names_wait;
    bool is_prepared;  /* for a look at rest, by a reading just before */
    uint64_t prepared; /* when that reading was made; 0 if it failed */
};

struct thread_namer {
    struct thread_namer_ports ports;
    struct {
        const struct jvm *key;
        struct named_jvm *value;
    } * jvms;
    struct named_thread *threads;
    /* perf sorts a round only with the next, so nothing may be dated before the last but one has ended. */
    uint64_t latest, round_end, settled;
    uint64_t reports_end; /* no later rename is reported in this file; 0 until that is known */
    pid_t *paused;        /* an stb array: the threads whose first reading waits for the end of a pause */
    uint64_t missed;      /* when a thread with a long name last ended before we had read it */
};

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

static uint64_t later_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void write_record(struct thread_namer *namer, const struct named_thread *thread, const char *name,
                         uint64_t time)
{
    namer->ports.write(namer->ports.context, thread->pid, thread->key, name, time);
}

/* From time on, or as early as possible after that. */
static void write_name(struct thread_namer *namer, struct named_thread *thread, const char *name,
                       uint64_t time)
{
    thread->is_in_file = true;
    thread->shows_java_name = name == thread->java.text;
    thread->names_wait = false;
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

static bool has_just_changed(const struct named_thread *thread, uint64_t now)
{
    return thread->changed && now < thread->changed + CALM_TIME;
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
        named->jvm = jvm;
        hmput(namer->jvms, jvm, named);
    }
    return named;
}

void thread_namer_note_jvm(struct thread_namer *namer, struct jvm *jvm)
{
    named_jvm_read_first_names(find_jvm(namer, jvm));
}

static bool read_kernel_name(struct thread_namer *namer, const struct named_thread *thread, char *name)
{
    return namer->ports.read_kernel_name(&thread->jvm->jvm->process, thread->key, name);
}

static enum reading read_java_name(struct thread_namer *namer, struct named_thread *thread, uint64_t seen,
                                   uint64_t now)
{
    return namer->ports.read_java_name(&thread->java, thread->jvm, thread->key, seen, now);
}

/* For a thread that may be running. It can take our CPU during the reading and rename itself, and then the
 * name is newer than *now. So a slow reading is repeated, and *now moves to the start of the last one. */
static enum reading read_name_of_running(struct thread_namer *namer, struct named_thread *thread,
                                         uint64_t seen, uint64_t *now)
{
    enum reading reading = read_java_name(namer, thread, seen, *now);
    for (int i = 0; i < REPEATS_MAX && reading > READING_FAILED; i++) {
        uint64_t end = namer->ports.clock->now();
        if (end < *now + SLOW_READING)
            break;
        *now = end;
        if (read_java_name(namer, thread, seen, end) == READING_NEW)
            reading = READING_NEW;
    }
    return reading;
}

/* No Java code runs during a pause, so a name that has been steady holds for all of it. */
static bool holds_through_pause(struct thread_namer *namer, struct named_thread *thread, enum reading reading,
                                uint64_t now)
{
    if (reading != READING_PAUSED)
        return false;
    if (!thread->shows_java_name && !thread->awaits_end_of_pause) {
        thread->awaits_end_of_pause = true;
        thread->sampled = thread->sampled ? thread->sampled : now;
        arrput(namer->paused, thread->key);
    }
    return !has_just_changed(thread, now);
}

static void note_failure(struct thread_namer *namer, struct named_thread *thread, enum reading reading,
                         uint64_t now)
{
    char name[KERNEL_NAME_MAX + 1];
    if (holds_through_pause(namer, thread, reading, now))
        return;
    if (!thread->java.text && !thread->retry && strlen(thread->kernel_name) == KERNEL_NAME_MAX &&
        reading == READING_FAILED && !read_kernel_name(namer, thread, name))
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
        if (has_just_changed(thread, now))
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
    uint64_t now = namer->ports.clock->now();
    if (thread->sampled < thread->restless_until && !thread->shows_java_name)
        return;
    enum reading reading = read_name_of_running(namer, thread, thread->sampled, &now);
    if (reading <= READING_FAILED) {
        note_failure(namer, thread, reading, now);
        return;
    }
    bool is_after_report = thread->reports > 1 && !thread->shows_java_name;
    if (reading == READING_NEW)
        note_change(namer, thread, now);
    if (is_distrusted(thread, now))
        show_kernel_name(namer, thread, now);
    else if ((reading == READING_NEW && !is_after_report) || thread->names_wait ||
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

/* The file has this name from time on. We hear of it late, and may have read the Java name that caused it
 * already. */
static void take_kernel_name(struct thread_namer *namer, struct named_thread *thread, const char *name,
                             uint64_t time)
{
    take_back_unproved_name(namer, thread, time);
    *(char *)mempcpy(thread->kernel_name, name, strnlen(name, KERNEL_NAME_MAX)) = '\0';
    thread->is_in_file = true;
    thread->reported = later_of(thread->reported, time);
    thread->has_parents_name = false;
    if (time < thread->written) {
        /* Our record comes after this one, and must not leave an older name of the kernel's in force. */
        if (!thread->shows_java_name && !thread->names_wait && thread->jvm)
            write_name(namer, thread, thread->kernel_name, time);
        return;
    }
    bool was_read_since = thread->shows_java_name && thread->confirmed > time;
    thread->shows_java_name = thread->names_wait = false;
    thread->written = time;
    thread->due = thread->retry = 0;
    if (was_read_since && time >= thread->restless_until)
        date_back(namer, thread, thread->confirmed);
    else if (was_read_since && thread->rests)
        write_name(namer, thread, thread->java.text, thread->confirmed);
}

void thread_namer_note_rename(struct thread_namer *namer, pid_t tid, const char *name, uint64_t time)
{
    struct named_thread *thread = find_thread(namer, tid);
    thread->is_in_file = thread->is_reported = true;
    if (time < thread->reported) /* perf does not sort its records */
        return;
    if (thread->reports++ > 1 && time < thread->reported + RESTLESS_TIME)
        thread->restless_until = time + RESTLESS_TIME;
    take_kernel_name(namer, thread, name, time);
    /* The lookup came after this rename, so it says nothing about the samples before it. */
    if (namer->settled < time && time <= thread->looked_up_late)
        write_record(namer, thread, RENAMED_THREAD, namer->settled);
    thread->looked_up_late = 0;
    thread->is_only_listed = time == 0;
}

/* A name that is looked up is no sign of a rename. */
static void look_up_kernel_name(struct thread_namer *namer, struct named_thread *thread, uint64_t time,
                                bool rests)
{
    if (time < thread->next_lookup)
        return;
    thread->first_lookup = thread->first_lookup ? thread->first_lookup : time;
    uint64_t age = later_of(time, thread->first_lookup) - thread->first_lookup;
    bool is_young = age < LAST_LOOKUP_PAUSE;
    thread->next_lookup = time + (is_young ? later_of(age, FIRST_LOOKUP_PAUSE) : LAST_LOOKUP_PAUSE);

    char name[KERNEL_NAME_MAX + 1];
    if (rests || !namer->ports.sampled_name(namer->ports.context, thread->key, !thread->reports, name)) {
        bool is_first = !rests && (!thread->is_in_file || thread->is_only_listed);
        if (!is_first && thread->is_in_file && (thread->is_reported || !is_young))
            return;
        if (!read_kernel_name(namer, thread, name) && stpcpy(name, thread->kernel_name) == name)
            return;
        /* The name may be newer than the sample. Dated early, it gives way to a report that comes late. */
        if (is_first) {
            time = 0;
            thread->looked_up_late = namer->ports.clock->now();
            thread->is_only_listed = false;
        }
    }
    if (thread->is_in_file && strcmp(name, thread->kernel_name) == 0)
        return;
    write_record(namer, thread, name, later_of(time, namer->settled));
    thread->reports = later_of(thread->reports, 1);
    take_kernel_name(namer, thread, name, time);
}

static void assign_jvm(struct thread_namer *namer, struct named_thread *thread, struct jvm *jvm)
{
    thread->pid = jvm->pid;
    thread->jvm = find_jvm(namer, jvm);
}

void thread_namer_note_sample(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t time)
{
    struct named_thread *thread = find_thread(namer, tid);
    namer->latest = later_of(namer->latest, time);
    if (time >= thread->due || time >= thread->next_lookup) {
        assign_jvm(namer, thread, jvm);
        look_up_kernel_name(namer, thread, time, false);
    }
    thread->sampled = time;
    if (time >= thread->due)
        update_name(namer, thread);
}

void thread_namer_renew_kernel_name(struct thread_namer *namer, pid_t tid)
{
    find_thread(namer, tid)->next_lookup = 0;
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

void thread_namer_prepare_rest(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t last_rest)
{
    struct named_thread *thread = find_thread(namer, tid);
    bool is_first = !thread->jvm;
    assign_jvm(namer, thread, jvm);
    if (thread->rests)
        thread->confirmed = later_of(thread->confirmed, last_rest + 1);
    thread->rests = false;
    thread->prepared = 0;
    if (!is_first && !thread->java.text)
        return;
    uint64_t now = namer->ports.clock->now();
    if (is_distrusted(thread, now))
        show_kernel_name(namer, thread, thread->confirmed);
    thread->is_prepared = true;
    enum reading reading = read_name_of_running(namer, thread, now, &now);
    thread->prepared = reading > READING_FAILED ? now : 0;
    if (reading != READING_NEW)
        return;
    note_change(namer, thread, now);
    if (thread->shows_java_name)
        write_name(namer, thread, thread->java.text, now);
    thread->confirmed = now;
}

static void name_wait(struct thread_namer *namer, struct named_thread *thread, const char *name,
                      uint64_t time)
{
    write_name(namer, thread, name, time);
    thread->names_wait = true;
}

static size_t unreported_renames(const struct thread_namer *namer, const struct named_thread *thread)
{
    return namer->ports.unreported_renames(namer->ports.context, thread->key);
}

static bool is_seen_renaming(const struct named_thread *thread, uint64_t now)
{
    return reports_renames(thread, now) || has_just_changed(thread, now);
}

/* A single rename that has yet to be reported can be the one that gives a new thread its name. */
static bool keeps_renaming(const struct thread_namer *namer, const struct named_thread *thread, uint64_t now)
{
    return is_seen_renaming(thread, now) || unreported_renames(namer, thread) > 1;
}

/* With a clock for each CPU, even the first report can be of a rename, and not of a new thread's name. */
static bool may_keep_renaming(const struct thread_namer *namer, const struct named_thread *thread,
                              uint64_t now)
{
    return is_seen_renaming(thread, now) || unreported_renames(namer, thread) > 0 ||
           (thread->is_reported && thread->reported && now < thread->reported + CALM_TIME);
}

/* For a look without a Java name. The last name that was reported may be outdated, so the kernel is asked. */
static bool name_rest_by_kernel(struct thread_namer *namer, struct named_thread *thread, enum reading reading,
                                uint64_t time)
{
    char name[KERNEL_NAME_MAX + 1];
    bool holds = holds_through_pause(namer, thread, reading, time) && !may_keep_renaming(namer, thread, time);
    if (reading != READING_PAUSED && !thread->changed && !keeps_renaming(namer, thread, time))
        return false;
    if (!read_kernel_name(namer, thread, name))
        stpcpy(name, thread->kernel_name);
    if (holds && !thread->names_wait && strcmp(name, thread->kernel_name) == 0)
        return false;
    if (name[0])
        name_wait(namer, thread, name, time);
    return true;
}

static bool name_rest(struct thread_namer *namer, struct named_thread *thread, uint64_t time)
{
    /* The last look of a recording is dated at its end, which is before the reading that prepared it. */
    if (time < thread->written) {
        thread->written = time;
        thread->shows_java_name = false;
    }
    look_up_kernel_name(namer, thread, time, true);
    bool was_prepared = thread->is_prepared;
    thread->is_prepared = false;
    if (time < thread->due && thread->retry && !may_keep_renaming(namer, thread, time))
        return false;
    enum reading reading = read_java_name(namer, thread, time, time);
    if (reading <= READING_FAILED)
        return name_rest_by_kernel(namer, thread, reading, time);
    if (reading == READING_NEW)
        note_change(namer, thread, time);
    if (reading == READING_NEW && was_prepared) {
        name_wait(namer, thread, RENAMED_THREAD, time);
        return true;
    }
    if (reading == READING_SAME && !thread->confirmed && thread->reports <= 1 && !thread->names_wait)
        date_back(namer, thread, time);
    else if (reading == READING_NEW || !thread->shows_java_name)
        write_name(namer, thread, thread->java.text, time);
    confirm(thread, time, true);
    return true;
}

bool thread_namer_note_rest(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t time,
                            bool (*has_run)(void *context), void *context)
{
    struct named_thread *thread = find_thread(namer, tid);
    assign_jvm(namer, thread, jvm);
    bool is_named = name_rest(namer, thread, time);
    uint64_t now = namer->ports.clock->now();
    bool is_between_readings = thread->rests && now < thread->prepared + QUICK_LOOK;
    if (is_between_readings || !keeps_renaming(namer, thread, now) || !has_run || !has_run(context))
        return is_named;
    name_wait(namer, thread, RENAMED_THREAD, time);
    thread->rests = false;
    return true;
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
    take_kernel_name(namer, thread, parent.kernel_name, time);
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
            update_name(namer, thread);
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
    take_back_unproved_name(namer, thread, end);
    if (thread->rests && thread->shows_java_name)
        write_name(namer, thread, thread->java.text, thread->confirmed);
}

void thread_namer_end_round(struct thread_namer *namer)
{
    for (size_t i = 0; i < hmlenu(namer->threads); i++) {
        struct named_thread *thread = &namer->threads[i];
        if (thread->jvm && thread->sampled > later_of(thread->confirmed, namer->settled))
            update_name(namer, thread);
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
