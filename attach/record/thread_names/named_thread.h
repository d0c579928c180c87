/* What the files of this folder share: what is known of each thread's name, and how a name is written.
 *
 * A name is read a moment after the sample that calls for it. When a thread sets its own name, the kernel
 * reports that, so a reading counts from the last report before it to the next one after it. Reports come
 * later than readings, so a name that was dated back can have to be taken back. Wherever no reading counts,
 * the kernel's 15 bytes stand.
 *
 * Nobody reports it when one thread names another. Then a name counts between two readings that agree, unless
 * it keeps changing. A thread that is newer than the recording has its first name from its start. */
#pragma once

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/record/thread_names/thread_namer.h"

/* A busy thread's name is looked at no more often, however short the rounds are. */
#define LOOK_INTERVAL (30 * MILLISECOND)

/* A name that has changed unreported twice within this time counts again only when it has held for as long.
 */
#define CALM_TIME SECOND

/* For samples from a moment at which the thread changed its name, if nothing tells which one it had. */
#define RENAMED_THREAD "[renamed thread]"

#define KERNEL_NAME_MAX 15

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

static inline uint64_t later_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline struct named_thread *find_thread(struct thread_namer *namer, pid_t tid)
{
    struct named_thread *thread = hmgetp_null(namer->threads, tid);
    if (thread)
        return thread;
    hmputs(namer->threads, (struct named_thread){ tid });
    return &namer->threads[hmlen(namer->threads) - 1];
}

static inline void write_record(struct thread_namer *namer, const struct named_thread *thread,
                                const char *name, uint64_t time)
{
    namer->ports.write(namer->ports.context, thread->pid, thread->key, name, time);
}

/* From time on, or as early as possible after that. */
static inline void write_name(struct thread_namer *namer, struct named_thread *thread, const char *name,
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
static inline void date_back(struct thread_namer *namer, struct named_thread *thread, uint64_t reading)
{
    write_name(namer, thread, thread->java.text, 0);
    thread->is_dated_back = true;
    thread->dated_back_to = thread->written;
    thread->dated_back_from = reading;
}

static inline void show_kernel_name(struct thread_namer *namer, struct named_thread *thread, uint64_t time)
{
    if (thread->shows_java_name)
        write_name(namer, thread, thread->kernel_name, time);
}

static inline bool reports_renames(const struct named_thread *thread, uint64_t now)
{
    return thread->reports > 1 && now < thread->reported + CALM_TIME;
}

static inline bool has_just_changed(const struct named_thread *thread, uint64_t now)
{
    return thread->changed && now < thread->changed + CALM_TIME;
}

static inline bool is_distrusted(const struct named_thread *thread, uint64_t now)
{
    return now < thread->distrusted_until && !reports_renames(thread, now);
}

static inline void confirm(struct named_thread *thread, uint64_t now, bool rests)
{
    thread->retry = 0;
    thread->confirmed = now;
    thread->due = now + LOOK_INTERVAL;
    thread->rests = rests;
}

static inline bool read_kernel_name(struct thread_namer *namer, const struct named_thread *thread, char *name)
{
    return namer->ports.read_kernel_name(&thread->jvm->jvm->process, thread->key, name);
}

static inline enum reading read_java_name(struct thread_namer *namer, struct named_thread *thread,
                                          uint64_t seen, uint64_t now)
{
    return namer->ports.read_java_name(&thread->java, thread->jvm, thread->key, seen, now);
}

void named_thread_assign_jvm(struct thread_namer *namer, struct named_thread *thread, struct jvm *jvm);

/* For a thread that may be running. It can take our CPU during the reading and rename itself, and then the
 * name is newer than *now. So a slow reading is repeated, and *now moves to the start of the last one. */
enum reading java_name_read_running(struct thread_namer *namer, struct named_thread *thread, uint64_t seen,
                                    uint64_t *now);

/* No Java code runs during a pause, so a name that has been steady holds for all of it. */
bool java_name_holds_through_pause(struct thread_namer *namer, struct named_thread *thread,
                                   enum reading reading, uint64_t now);

void java_name_note_change(struct thread_namer *namer, struct named_thread *thread, uint64_t now);

void java_name_update(struct thread_namer *namer, struct named_thread *thread);

/* Thread.setName changes the Java name just before the kernel's. So a reading also fails to count if the
 * thread may have been between the two, which only a sample after the reading rules out. */
void java_name_take_back_unproved(struct thread_namer *namer, struct named_thread *thread, uint64_t renamed);

/* The file has this name from time on. We hear of it late, and may have read the Java name that caused it
 * already. */
void kernel_name_take(struct thread_namer *namer, struct named_thread *thread, const char *name,
                      uint64_t time);

/* A name that is looked up is no sign of a rename. */
void kernel_name_look_up(struct thread_namer *namer, struct named_thread *thread, uint64_t time, bool rests);
