/* Follows the kernel's name of each thread: by its reports of renames, and where there are none, by looking
 * it up. */
#include "attach/record/thread_names/named_thread.h"

/* A thread that renames itself twice within this time is likely to do so again before we can read the name.
 */
#define RESTLESS_TIME (20 * MILLISECOND)

/* Without reports, the kernel's name is looked up again after ever longer pauses, since a new thread has its
 * parent's name at first. Only a source that knows the names is still asked after the longest one. */
#define FIRST_LOOKUP_PAUSE MILLISECOND
#define LAST_LOOKUP_PAUSE (250 * MILLISECOND)

void kernel_name_take(struct thread_namer *namer, struct named_thread *thread, const char *name,
                      uint64_t time)
{
    java_name_take_back_unproved(namer, thread, time);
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
    kernel_name_take(namer, thread, name, time);
    /* The lookup came after this rename, so it says nothing about the samples before it. */
    if (namer->settled < time && time <= thread->looked_up_late)
        write_record(namer, thread, RENAMED_THREAD, namer->settled);
    thread->looked_up_late = 0;
    thread->is_only_listed = time == 0;
}

void kernel_name_look_up(struct thread_namer *namer, struct named_thread *thread, uint64_t time, bool rests)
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
    kernel_name_take(namer, thread, name, time);
}

void thread_namer_renew_kernel_name(struct thread_namer *namer, pid_t tid)
{
    find_thread(namer, tid)->next_lookup = 0;
}
