#include "attach/os/threads.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"

bool threads_read(const struct process *process, pid_t tid, struct thread *thread)
{
    char *text;
    if (process_read(process, TEXT("task/%d/stat", tid), &text, NULL) < 0)
        return false;
    *thread = (struct thread){ tid, proc_parse_stat(text) };
    free(text);
    return true;
}

bool threads_read_status(const struct process *process, pid_t tid, struct proc_status *status)
{
    char *text;
    if (process_read(process, TEXT("task/%d/status", tid), &text, NULL) < 0)
        return false;
    proc_parse_status(text, status);
    free(text);
    return true;
}

bool threads_read_name(const struct process *process, pid_t tid, char name[16])
{
    struct thread thread;
    if (!threads_read(process, tid, &thread))
        return false;
    *(char *)mempcpy(name, thread.stat.name, strnlen(thread.stat.name, 15)) = '\0';
    return true;
}

static int compare_threads(const void *a, const void *b)
{
    const struct proc_stat *first = &((const struct thread *)a)->stat,
                           *second = &((const struct thread *)b)->stat;
    int busier = COMPARE(second->user_time + second->system_time, first->user_time + first->system_time);
    return busier ? busier : COMPARE(first->start_time, second->start_time);
}

/* The directory has two links besides one for each thread. */
size_t threads_count(const struct process *process)
{
    struct stat tasks;
    return fstatat(process->proc, "task", &tasks, 0) == 0 && tasks.st_nlink > 2 ? tasks.st_nlink - 2 : 0;
}

/* A position in this directory is a count of entries, of which the first two are "." and "..". */
pid_t *threads_ids(const struct process *process, size_t skipped)
{
    int tasks = openat(process->proc, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (tasks >= 0)
        lseek(tasks, 2 + (off_t)skipped, SEEK_SET);
    return proc_list_ids_in(tasks);
}

struct thread *threads_list(const struct process *process)
{
    struct thread *threads = NULL, thread;
    pid_t *ids = threads_ids(process, 0);
    for (size_t i = 0; i < arrlenu(ids); i++)
        if (threads_read(process, ids[i], &thread))
            arrput(threads, thread);
    arrfree(ids);
    arrsort(threads, compare_threads);
    return threads;
}
