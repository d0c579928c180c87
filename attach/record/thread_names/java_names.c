/* Reads the Java name of a sampled thread, and decides from when it counts. */
#include "attach/record/thread_names/named_thread.h"

/* No name can be read once the thread has ended. The last one serves for this long. */
#define GRACE (250 * MILLISECOND)

/* The collector's own threads never have a Java name, so the wait doubles with each failure. */
#define FIRST_RETRY MILLISECOND
#define LAST_RETRY SECOND

/* A reading takes a few microseconds, unless we lose the CPU during it. */
#define SLOW_READING (50 * MICROSECOND)
#define REPEATS_MAX 3

enum reading java_name_read_running(struct thread_namer *namer, struct named_thread *thread, uint64_t seen,
                                    uint64_t *now)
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

bool java_name_holds_through_pause(struct thread_namer *namer, struct named_thread *thread,
                                   enum reading reading, uint64_t now)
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
    if (java_name_holds_through_pause(namer, thread, reading, now))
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

void java_name_note_change(struct thread_namer *namer, struct named_thread *thread, uint64_t now)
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

void java_name_update(struct thread_namer *namer, struct named_thread *thread)
{
    uint64_t now = namer->ports.clock->now();
    if (thread->sampled < thread->restless_until && !thread->shows_java_name)
        return;
    enum reading reading = java_name_read_running(namer, thread, thread->sampled, &now);
    if (reading <= READING_FAILED) {
        note_failure(namer, thread, reading, now);
        return;
    }
    bool is_after_report = thread->reports > 1 && !thread->shows_java_name;
    if (reading == READING_NEW)
        java_name_note_change(namer, thread, now);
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

void java_name_take_back_unproved(struct thread_namer *namer, struct named_thread *thread, uint64_t renamed)
{
    uint64_t from = later_of(thread->dated_back_to, namer->settled);
    bool is_proved =
        renamed > thread->dated_back_from && (thread->rests || thread->sampled > thread->dated_back_from);
    if (thread->is_dated_back && !is_proved && !thread->has_parents_name && thread->kernel_name[0] &&
        from < renamed)
        write_record(namer, thread, thread->kernel_name, from);
    thread->is_dated_back = false;
}
