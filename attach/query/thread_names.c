#include "attach/query/thread_names.h"

#include "attach/base/collections.h"

void thread_names_init(struct thread_names *threads, const struct side_records *side)
{
    *threads = (struct thread_names){ 0 };
    for (size_t i = 0; i < arrlenu(side->records); i++) {
        const struct perf_event_header *record = side_record_at(side, i);
        const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK);
        pid_t tid = fork ? (pid_t)fork->tid : 0;
        struct thread_name entry = { side->records[i].time, NULL };
        entry.name = fork ? thread_name_at(threads, (pid_t)fork->parent_tid, entry.since)
                          : perf_parse_thread_name(record, &tid);
        /* perf makes up forks for the threads that it finds running, and names them apart. */
        if (!entry.name || (fork && entry.since == 0))
            continue;
        /* For a thread with an empty name, perf takes the next line of its status file. */
        if (!*entry.name || strncmp(entry.name, "Umask:\t", 7) == 0)
            entry.name = UNNAMED_THREAD;
        struct thread_name *names = hmget(threads->by_tid, tid);
        arrput(names, entry);
        hmput(threads->by_tid, tid, names);
    }
}

const char *thread_name_at(struct thread_names *threads, pid_t tid, uint64_t time)
{
    const struct thread_name *names = hmget(threads->by_tid, tid);
    if (!names)
        return "[unknown thread]";
    size_t low = 0;
    for (size_t high = arrlenu(names) - 1; low < high;) {
        size_t middle = (low + high + 1) / 2;
        if (names[middle].since <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return names[low].name;
}

void thread_names_free(struct thread_names *threads)
{
    for (ptrdiff_t i = 0; i < hmlen(threads->by_tid); i++)
        arrfree(threads->by_tid[i].value);
    hmfree(threads->by_tid);
}
