#include "attach/hotspot/arrivals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"

/* Past this many, listing all processes is quicker. */
#define NEW_IDS_MAX 4096

/* A process that is restored from a checkpoint gets its old ids back. */
#define LISTING_INTERVAL (30 * SECOND)

/* After that, only a new thread has it looked at again. */
#define STARTING_TIME (60 * SECOND)

#define JVM_THREADS_MIN 4
#define TEXT_FILE_MAX 65536

enum verdict { CANDIDATE, STARTING, NO_JVM, FOUND };

struct arrival_verdict {
    pid_t key;
    enum verdict verdict;
    uint64_t start_time, library_size;
    uint64_t look, first_seen;
    bool is_put_off;
};

/* Valid until the next call; empty after a failure. */
static const char *read_text(const char *path)
{
    static char text[TEXT_FILE_MAX];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);
    close_fd(&fd);
    text[size > 0 ? size : 0] = '\0';
    return text;
}

static long last_given_id(void)
{
    const char *field = strrchr(read_text("/proc/loadavg"), ' ');
    return field ? strtol(field, NULL, 10) : 0;
}

/* The directory has two links besides one for each thread. */
static bool read_if_threaded(long id, struct proc_status *status)
{
    struct stat tasks;
    return stat(TEXT("/proc/%ld/task", id), &tasks) == 0 && tasks.st_nlink >= 2 + JVM_THREADS_MIN &&
           proc_parse_status(read_text(TEXT("/proc/%ld/status", id)), status);
}

static uint64_t start_time_of(pid_t pid)
{
    return proc_parse_stat(read_text(TEXT("/proc/%d/task/%d/stat", pid, pid))).start_time;
}

/* A process that was no JVM can become one only by loading a library. */
static void consider(struct arrivals *arrivals, long id)
{
    struct proc_status status;
    if (!read_if_threaded(id, &status))
        return;
    struct arrival_verdict *known = hmgetp_null(arrivals->verdicts, status.pid);
    if (known && known->look == arrivals->look)
        return;
    uint64_t start_time = start_time_of(status.pid);
    if (!known || known->start_time != start_time) {
        hmputs(arrivals->verdicts, ((struct arrival_verdict){ status.pid, NO_JVM, start_time, UINT64_MAX,
                                                              .first_seen = clock_now() }));
        known = hmgetp(arrivals->verdicts, status.pid);
    }
    known->look = arrivals->look;
    if (known->verdict == NO_JVM && known->library_size != status.library_size) {
        known->verdict = CANDIDATE;
        known->library_size = status.library_size;
        arrput(arrivals->candidates, status.pid);
    }
}

static void consider_all(struct arrivals *arrivals)
{
    pid_t *pids = proc_list_ids("/proc");
    if (!pids)
        return;
    for (size_t i = 0; i < arrlenu(pids); i++)
        consider(arrivals, pids[i]);
    arrfree(pids);
    for (size_t i = hmlenu(arrivals->verdicts); i-- > 0;)
        if (arrivals->verdicts[i].look != arrivals->look)
            (void)hmdel(arrivals->verdicts, arrivals->verdicts[i].key);
    arrivals->next_listing = clock_now() + LISTING_INTERVAL;
}

void arrivals_look(struct arrivals *arrivals)
{
    long before = arrivals->last_id, last = arrivals->last_id = last_given_id();
    arrivals->look++;
    while (arrlen(arrivals->starting) > 0)
        arrput(arrivals->candidates, arrpop(arrivals->starting));
    if (!last || last < before || last - before > NEW_IDS_MAX || clock_now() >= arrivals->next_listing)
        consider_all(arrivals);
    else
        for (long id = before + 1; id <= last; id++)
            consider(arrivals, id);
}

int arrivals_next(struct arrivals *arrivals, struct jvm *jvm, struct error *err)
{
    while (arrlen(arrivals->candidates) > 0) {
        pid_t pid = arrpop(arrivals->candidates);
        struct arrival_verdict *known = hmgetp_null(arrivals->verdicts, pid);
        if (!known || known->verdict > STARTING)
            continue;
        int rc = jvm_peek(jvm, pid, err);
        known->verdict = rc == 0 || rc == -ENOTSUP ? FOUND : NO_JVM;
        if (rc == 0) {
            known->start_time = jvm->process.start_time;
            return 1;
        }
        jvm_close(jvm);
        if (rc == -ENOTSUP)
            return rc;
        if (rc == -EAGAIN && clock_now() < known->first_seen + STARTING_TIME) {
            known->verdict = STARTING;
            arrput(arrivals->starting, pid);
        } else if (rc == -EAGAIN) {
            known->library_size = UINT64_MAX;
        }
    }
    return 0;
}

bool arrivals_put_off(struct arrivals *arrivals, pid_t pid)
{
    struct arrival_verdict *known = hmgetp_null(arrivals->verdicts, pid);
    if (!known)
        return false;
    bool is_first = !known->is_put_off;
    known->is_put_off = true;
    known->verdict = STARTING;
    arrput(arrivals->starting, pid);
    return is_first;
}

void arrivals_free(struct arrivals *arrivals)
{
    hmfree(arrivals->verdicts);
    arrfree(arrivals->candidates);
    arrfree(arrivals->starting);
}
