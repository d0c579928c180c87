/* Names the waits of a thread that is found at rest, from the readings around the look at its stack. */
#include "attach/record/thread_names/named_thread.h"

/* During a longer look at its stack, a thread has had the time to change its name and change it back. */
#define QUICK_LOOK MILLISECOND

void thread_namer_prepare_rest(struct thread_namer *namer, struct jvm *jvm, pid_t tid, uint64_t last_rest)
{
    struct named_thread *thread = find_thread(namer, tid);
    bool is_first = !thread->jvm;
    named_thread_assign_jvm(namer, thread, jvm);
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
    enum reading reading = java_name_read_running(namer, thread, now, &now);
    thread->prepared = reading > READING_FAILED ? now : 0;
    if (reading != READING_NEW)
        return;
    java_name_note_change(namer, thread, now);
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
    bool holds = java_name_holds_through_pause(namer, thread, reading, time) &&
                 !may_keep_renaming(namer, thread, time);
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
    kernel_name_look_up(namer, thread, time, true);
    bool was_prepared = thread->is_prepared;
    thread->is_prepared = false;
    if (time < thread->due && thread->retry && !may_keep_renaming(namer, thread, time))
        return false;
    enum reading reading = read_java_name(namer, thread, time, time);
    if (reading <= READING_FAILED)
        return name_rest_by_kernel(namer, thread, reading, time);
    if (reading == READING_NEW)
        java_name_note_change(namer, thread, time);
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
    named_thread_assign_jvm(namer, thread, jvm);
    bool is_named = name_rest(namer, thread, time);
    uint64_t now = namer->ports.clock->now();
    bool is_between_readings = thread->rests && now < thread->prepared + QUICK_LOOK;
    if (is_between_readings || !keeps_renaming(namer, thread, now) || !has_run || !has_run(context))
        return is_named;
    name_wait(namer, thread, RENAMED_THREAD, time);
    thread->rests = false;
    return true;
}
