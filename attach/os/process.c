#include "attach/os/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/sample_clock.h"

/* ZGC on a terabyte heap has a few million mappings. */
#define PROC_FILE_MAX ((size_t)512 << 20)

static uid_t own_uid;
static gid_t own_gid, *own_groups;
static bool has_other_groups;

pid_t *proc_list_ids(const char *directory)
{
    return proc_list_ids_in(open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

pid_t *proc_list_ids_in(int directory)
{
    pid_t *ids = NULL;
    DIR *entries = directory < 0 ? NULL : fdopendir(directory);
    if (!entries) {
        close_fd(&directory);
        return NULL;
    }
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            arrput(ids, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(entries);
    return ids;
}

static int read_at(int dir, const char *name, char **text, size_t *size)
{
    int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
    return files_read(fd < 0 ? -errno : fd, PROC_FILE_MAX, text, size);
}

int process_read(const struct process *process, const char *name, char **text, size_t *size)
{
    return read_at(process->proc, name, text, size);
}

int process_refresh(struct process *process)
{
    char *text;
    struct proc_status status;
    bool alive = process_read(process, "status", &text, NULL) == 0 && proc_parse_status(text, &status) &&
                 status.state != 'Z' && status.state != 'X';
    free(text);
    if (alive)
        process->status = status;
    return alive ? 0 : -ESRCH;
}

static int open_directory(struct process *process, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d", pid);
    close_fd(&process->proc);
    process->proc = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return process->proc < 0 ? -ESRCH : process_refresh(process);
}

int process_open(struct process *process, pid_t pid, struct error *err)
{
    *process = (struct process){ .proc = -1, .pidfd = -1 };
    int rc = open_directory(process, pid);
    if (rc == 0 && process->status.pid != pid)
        rc = open_directory(process, process->status.pid);
    char *stat = NULL;
    if (rc == 0) {
        process->pidfd = (int)syscall(SYS_pidfd_open, process->status.pid, 0);
        /* If the directory still answers, the pid was not reused in between. */
        rc = process_read(process, "stat", &stat, NULL);
    }
    if (rc < 0)
        return fail(err, -ESRCH, TEXT("there is no process %d", pid),
                    "`perf-java list` shows the running JVMs");
    process->start_time = proc_parse_stat(stat).start_time;
    free(stat);
    return 0;
}

void process_close(struct process *process)
{
    close_fd(&process->proc);
    close_fd(&process->pidfd);
}

static uint64_t from_ticks(uint64_t ticks)
{
    return ticks * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool process_cpu_time(const struct process *process, struct cpu_time *time)
{
    char *text;
    if (process_read(process, "stat", &text, NULL) < 0)
        return false;
    struct proc_stat stat = proc_parse_stat(text);
    *time = (struct cpu_time){ from_ticks(stat.user_time), from_ticks(stat.system_time) };
    free(text);
    return true;
}

/* The file tells of the namespace that the process's children get, which after unshare may not be its own. */
int64_t process_clock_shift(const struct process *process)
{
    int proc = process ? fcntl(process->proc, F_DUPFD_CLOEXEC, 0) : open("/proc/self", O_PATH | O_CLOEXEC);
    struct stat own, children;
    char *text = NULL;
    bool is_shifted = fstatat(proc, "ns/time", &own, 0) == 0 &&
                      fstatat(proc, "ns/time_for_children", &children, 0) == 0 &&
                      own.st_ino == children.st_ino && read_at(proc, "timens_offsets", &text, NULL) == 0;
    int64_t shift = is_shifted ? proc_parse_clock_shift(text) : 0;
    free(text);
    close_fd(&proc);
    return shift;
}

uint64_t sample_clock_now(void)
{
    static int64_t shift = INT64_MIN;
    if (shift == INT64_MIN)
        shift = process_clock_shift(NULL);
    return clock_now() - (uint64_t)shift;
}

const struct sample_clock real_sample_clock = { sample_clock_now };

uint64_t process_age(const struct process *process)
{
    uint64_t started = from_ticks(process->start_time);
    uint64_t now = clock_read(CLOCK_BOOTTIME);
    return now > started ? now - started : 0;
}

static bool file_contains(int dir, const char *name, const char *wanted)
{
    char *text;
    bool found = read_at(dir, name, &text, NULL) == 0 && strstr(text, wanted);
    free(text);
    return found;
}

bool process_is_frozen(const struct process *process)
{
    static const struct {
        const char *controller, *mount, *file, *sign;
    } freezers[] = {
        { "", "/sys/fs/cgroup", "cgroup.events", "frozen 1" },
        { "", "/sys/fs/cgroup/unified", "cgroup.events", "frozen 1" },
        { "freezer", "/sys/fs/cgroup/freezer", "freezer.state", "FR" }, /* FROZEN or FREEZING */
    };
    char *cgroups;
    if (process_read(process, "cgroup", &cgroups, NULL) < 0)
        return false;
    bool frozen = false;
    for (size_t i = 0; i < COUNT_OF(freezers) && !frozen; i++) {
        char *group = proc_parse_cgroup(cgroups, freezers[i].controller);
        if (group && !strstr(group, "/..")) {
            char *path = must_format("%s%s/%s", freezers[i].mount, group, freezers[i].file);
            frozen = file_contains(AT_FDCWD, path, freezers[i].sign);
            free(path);
        }
        free(group);
    }
    free(cgroups);
    return frozen;
}

bool process_has_thread(const struct process *process, const char *name)
{
    DIR *tasks = opendir(files_fd_path(process->proc, "task").text);
    if (!tasks)
        return false;
    bool found = false;
    for (struct dirent *task; !found && (task = readdir(tasks));) {
        char path[sizeof(task->d_name) + 8];
        snprintf(path, sizeof(path), "%s/comm", task->d_name);
        found = task->d_name[0] != '.' && file_contains(dirfd(tasks), path, name);
    }
    closedir(tasks);
    return found;
}

bool process_shares_namespace(const struct process *process, const char *kind)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/ns/%s", kind);
    struct stat ours, theirs;
    return stat(path, &ours) < 0 || fstatat(process->proc, strstr(path, "ns/"), &theirs, 0) < 0 ||
           ours.st_ino == theirs.st_ino;
}

int process_signal(struct process *process, int number)
{
    if (process->pidfd >= 0)
        return syscall(SYS_pidfd_send_signal, process->pidfd, number, NULL, 0) == 0 ? 0 : -errno;
    int rc = process_refresh(process);
    return rc < 0 ? rc : kill(process->status.pid, number) == 0 ? 0 : -errno;
}

bool process_is_ours(const struct process *process)
{
    return process->status.uid == geteuid() && process->status.gid == getegid();
}

/* Groups that our user namespace cannot name are refused, and then none will do. */
static int assume_groups(const struct process *process)
{
    char *text;
    gid_t *groups = process_read(process, "status", &text, NULL) == 0 ? proc_parse_groups(text) : NULL;
    int count = getgroups(0, NULL);
    arrsetlen(own_groups, (size_t)(count > 0 ? count : 0));
    has_other_groups = getgroups(count, own_groups) == count &&
                       (setgroups(arrlenu(groups), groups) == 0 || setgroups(0, NULL) == 0);
    int rc = has_other_groups || count == 0 ? 0 : -errno;
    arrfree(groups);
    free(text);
    return rc;
}

int process_assume_identity(const struct process *process)
{
    own_uid = geteuid();
    own_gid = getegid();
    /* Only JDK 8 cares about the group, and its refusal is reported where it happens. */
    if (process->status.gid != own_gid && setegid(process->status.gid) < 0 && own_uid != process->status.uid)
        return -errno;
    if (process->status.uid == own_uid)
        return 0;
    int rc = assume_groups(process);
    if (rc == 0 && seteuid(process->status.uid) < 0)
        rc = -errno;
    if (rc < 0)
        process_resume_identity();
    return rc;
}

void process_resume_identity(void)
{
    if ((geteuid() != own_uid && seteuid(own_uid) < 0) || (getegid() != own_gid && setegid(own_gid) < 0))
        abort();
    /* Failing to get our own groups back can only leave us with those of the JVM's user. */
    if (has_other_groups)
        (void)!setgroups(arrlenu(own_groups), own_groups);
    has_other_groups = false;
}

long kernel_setting(const char *name, long fallback)
{
    char path[128], *text;
    snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
    long value = read_at(AT_FDCWD, path, &text, NULL) == 0 ? strtol(text, NULL, 10) : fallback;
    free(text);
    return value;
}
