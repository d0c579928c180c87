#include "attach/os/helper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/error.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"

#define SLICE (5 * MILLISECOND)
#define PATIENCE_WHILE_OVERDUE (15 * MILLISECOND)

struct child {
    pid_t pid;
    int channel;
    bool is_overdue;
};

static struct child *children; /* an stb array */
static uint64_t usual_patience;

uint64_t helpers_set_patience(uint64_t patience)
{
    uint64_t before = usual_patience;
    usual_patience = patience;
    return before;
}

/* Helpers answer with files in memory, which `ulimit -f` applies to as well. */
bool helpers_are_used(void)
{
    struct rlimit limit;
    return usual_patience && getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

static bool has_event(int channel, short events, uint64_t time)
{
    return poll(&(struct pollfd){ channel, events }, 1, (int)(time / MILLISECOND)) > 0;
}

/* The channel hangs up only after the helper has closed all its files, so the wait is short. */
void helpers_reap(void)
{
    for (size_t i = arrlenu(children); i-- > 0;) {
        if (!has_event(children[i].channel, 0, 0))
            continue;
        waitpid(children[i].pid, NULL, 0);
        close(children[i].channel);
        arrdel(children, i);
    }
}

void helpers_end(uint64_t patience)
{
    for (size_t i = 0; i < arrlenu(children); i++)
        helper_kill(&(struct helper){ children[i].pid, children[i].channel });
    for (size_t i = 0; i < arrlenu(children); i++)
        if (!children[i].is_overdue)
            has_event(children[i].channel, 0, patience);
    helpers_reap();
}

static int compare_fds(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

/* Linux has close_range since 5.9. */
static void close_between(int first, int last)
{
#ifdef SYS_close_range
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0)
        return;
#endif
    DIR *fds = opendir("/proc/self/fd");
    if (!fds)
        return;
    for (const struct dirent *entry; (entry = readdir(fds));) {
        long fd = strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd >= first && fd <= last && fd != dirfd(fds))
            close((int)fd);
    }
    closedir(fds);
}

/* Or a helper that hangs would keep our events running, our directory locked, and our output's reader
 * waiting. */
static void close_all_but(struct kept_fds kept, int channel)
{
    int fds[] = { kept.fds[0], kept.fds[1], kept.fds[2], channel }, next = 0;
    qsort(fds, COUNT_OF(fds), sizeof(*fds), compare_fds);
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        if (fds[i] > 0) {
            close_between(next, fds[i] - 1);
            next = fds[i] + 1;
        }
    }
    close_between(next, INT32_MAX);
    /* No file of the job may get a number that a message is written to. */
    for (int i = 0; i <= STDERR_FILENO; i++)
        (void)!open("/dev/null", O_RDWR);
}

int helper_start(struct helper *helper, void (*job)(void *context, int channel), void *context,
                 struct kept_fds kept)
{
    int ends[2];
    helpers_reap();
    *helper = (struct helper){ .channel = -1 };
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    int channel = fcntl(ends[0], F_DUPFD_CLOEXEC, 0);
    pid_t pid = channel < 0 ? -1 : fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]); /* so that a descriptor is free to list the others */
        close_all_but(kept, ends[1]);
        arrclear(children);
        job(context, ends[1]);
        _exit(0);
    }
    int rc = pid < 0 ? -errno : 0;
    close(ends[1]);
    if (rc < 0) {
        close(ends[0]);
        close_fd(&channel);
        return rc;
    }
    arrput(children, ((struct child){ pid, ends[0] }));
    *helper = (struct helper){ pid, channel };
    return 0;
}

static bool is_runnable(pid_t pid)
{
    char *stat;
    files_read(open(TEXT("/proc/%d/stat", pid), O_RDONLY | O_CLOEXEC), TEXT_SIZE, &stat, NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    bool is_so = name_end && strncmp(name_end, ") R", 3) == 0;
    free(stat);
    return is_so;
}

static bool wait_patiently(struct helper *helper, short events, uint64_t patience)
{
    while (!has_event(helper->channel, events, helper->slept < patience ? SLICE : 0)) {
        if (helper->slept >= patience)
            return false;
        helper->slept += is_runnable(helper->pid) ? 0 : SLICE;
    }
    return true;
}

static bool wait_unless_interrupted(struct helper *helper, uint64_t patience)
{
    for (sig_atomic_t before = interrupt_signal; !wait_patiently(helper, POLLIN, helper->slept + SLICE);)
        if (helper->slept >= patience || interrupt_signal != before)
            return false;
    return true;
}

bool helper_wait_for_end(struct helper *helper, uint64_t patience)
{
    return wait_patiently(helper, 0, patience);
}

bool helper_wait(struct helper *helper, uint64_t patience)
{
    bool is_any_overdue = false;
    for (size_t i = 0; i < arrlenu(children); i++)
        is_any_overdue |= children[i].is_overdue;
    if (patience ? wait_unless_interrupted(helper, patience)
                 : wait_patiently(helper, POLLIN, is_any_overdue ? PATIENCE_WHILE_OVERDUE : usual_patience))
        return true;
    for (size_t i = 0; i < arrlenu(children); i++)
        children[i].is_overdue |= children[i].pid == helper->pid;
    return false;
}

/* Once the channel has hung up, the pid may be another's. */
void helper_kill(const struct helper *helper)
{
    if (!has_event(helper->channel, 0, 0))
        kill(helper->pid, SIGKILL);
}
