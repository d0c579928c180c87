#include "attach/os/threads.h"

#include <sys/stat.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"

bool threads_read(const struct process *process, pid_t tid, struct thread *thread)
{
    char *text;
    if (process_read(process, TEXT("task/%d/stat", tid), &text, NULL) < 0)
        return false;
    *thread = (struct thread){ tid, proc_parse_stat(text) };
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

pid_t *threads_ids(const struct process *process)
{
    return proc_list_ids(files_fd_path(process->proc, "task").text);
}

struct thread *threads_list(const struct process *process)
{
    struct thread *threads = NULL, thread;
    pid_t *ids = threads_ids(process);
    for (size_t i = 0; i < arrlenu(ids); i++)
        if (threads_read(process, ids[i], &thread))
            arrput(threads, thread);
    arrfree(ids);
    arrsort(threads, compare_threads);
    return threads;
}
