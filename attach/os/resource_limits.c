#include "attach/os/resource_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/cgroups.h"

#define SPARE_THREADS 8
#define SPARE_MAPPINGS 64
#define SPARE_DATA ((uint64_t)16 << 20)

/* glibc reserves 64 MiB for a new thread's malloc arena. */
#define SPARE_ADDRESSES (SPARE_DATA + ((uint64_t)64 << 20))

#define CAPABILITIES_PAST_NPROC (1 << 21 | 1 << 24) /* CAP_SYS_ADMIN, CAP_SYS_RESOURCE */
#define UNLIMITED UINT64_MAX
#define TEXT_FILE_MAX 65536

/* The number after key, which may be "". UNLIMITED if there is none, as for "max" and "unlimited". */
static uint64_t number_in(int located, const char *key)
{
    char *text, *end;
    if (files_read(files_open_located(located), TEXT_FILE_MAX, &text, NULL) < 0)
        return UNLIMITED;
    const char *at = strstr(text, key);
    uint64_t number = at ? strtoull(at + strlen(key), &end, 10) : UNLIMITED;
    if (at && end == at + strlen(key))
        number = UNLIMITED;
    free(text);
    return number;
}

static uint64_t number_at(int dir, const char *path, const char *key)
{
    int located = openat(dir, path, O_PATH | O_CLOEXEC);
    return number_in(located < 0 ? -errno : located, key);
}

static bool is_near(uint64_t used, uint64_t wanted, uint64_t limit)
{
    return limit != UNLIMITED && used != UNLIMITED && used + wanted > limit;
}

static uint64_t count_threads_of(uid_t user)
{
    uint64_t count = 0;
    pid_t *pids = proc_list_ids("/proc");
    for (size_t i = 0; i < arrlenu(pids); i++) {
        struct proc_status status;
        char *text = NULL;
        if (process_read(&(struct process){ AT_FDCWD }, TEXT("/proc/%d/status", pids[i]), &text, NULL) == 0 &&
            proc_parse_status(text, &status) && status.real_uid == user)
            count += status.threads;
        free(text);
    }
    arrfree(pids);
    return count;
}

/* The root of a user namespace has no such privilege. */
static bool is_exempt_from_nproc(const struct process *process)
{
    char *map = NULL;
    bool exempt = (process->status.real_uid == 0 || process->status.capabilities & CAPABILITIES_PAST_NPROC) &&
                  (process_read(process, "uid_map", &map, NULL) < 0 || strstr(map, " 4294967295"));
    free(map);
    return exempt;
}

static int check_user(const struct process *process, uint64_t machine_threads, struct error *err)
{
    uint64_t limit = number_at(process->proc, "limits", "Max processes");
    if (limit == UNLIMITED ||
        (machine_threads != UNLIMITED && !is_near(machine_threads, SPARE_THREADS, limit)) ||
        is_exempt_from_nproc(process) ||
        !is_near(count_threads_of(process->status.real_uid), SPARE_THREADS, limit))
        return 0;
    return fail(
        err, -EDQUOT, TEXT("its user's RLIMIT_NPROC is %" PRIu64, limit),
        TEXT("raise the limit: prlimit --pid %d --nproc=%" PRIu64, process->status.pid, 2 * limit + 64));
}

static int check_cgroup(void *err, int root, const char *path)
{
    uint64_t limit = number_in(files_locate(root, TEXT("%s/pids.max", path)), "");
    if (limit == UNLIMITED ||
        !is_near(number_in(files_locate(root, TEXT("%s/pids.current", path)), ""), SPARE_THREADS, limit))
        return 0;
    return fail(err, -EDQUOT, TEXT("its cgroup's pids.max is %" PRIu64, limit),
                TEXT("raise the limit: pids.max in %s (docker update --pids-limit, or systemd's TasksMax)",
                     cgroup_shown_path(path)));
}

static int check_setting(const char *group, const char *name, uint64_t used, uint64_t wanted,
                         struct error *err)
{
    uint64_t limit = number_at(AT_FDCWD, TEXT("/proc/sys/%s/%s", group, name), "");
    if (!is_near(used, wanted, limit))
        return 0;
    return fail(err, -EDQUOT, TEXT("%s.%s is %" PRIu64, group, name, limit),
                TEXT("raise the limit: sudo sysctl %s.%s=%" PRIu64, group, name, 2 * (used + wanted)));
}

int resource_limits_check_thread(const struct process *process, struct error *err)
{
    uint64_t machine_threads = number_at(AT_FDCWD, "/proc/loadavg", "/");
    int rc = cgroups_visit(process, "pids", check_cgroup, err);
    if (rc == 0)
        rc = check_user(process, machine_threads, err);
    if (rc == 0)
        rc = check_setting("kernel", "threads-max", machine_threads, SPARE_THREADS, err);
    return rc < 0 ? rc : check_setting("kernel", "pid_max", machine_threads, SPARE_THREADS, err);
}

static const struct memory_limit {
    const char *name, *option, *limit_key, *usage_key;
    uint64_t spare;
} memory_limits[] = {
    { "RLIMIT_AS", "as", "Max address space", "\nVmSize:", SPARE_ADDRESSES },
    { "RLIMIT_DATA", "data", "Max data size", "\nVmData:", SPARE_DATA },
};

bool resource_limits_cap_memory(const struct process *process)
{
    bool limited = false;
    for (size_t i = 0; i < COUNT_OF(memory_limits); i++)
        limited |= number_at(process->proc, "limits", memory_limits[i].limit_key) != UNLIMITED;
    return limited;
}

int resource_limits_check_memory(const struct process *process, uint64_t size, size_t mapping_count,
                                 struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(memory_limits); i++) {
        const struct memory_limit *kind = &memory_limits[i];
        uint64_t limit = number_at(process->proc, "limits", kind->limit_key);
        uint64_t kibibytes =
            limit == UNLIMITED ? UNLIMITED : number_at(process->proc, "status", kind->usage_key);
        if (kibibytes != UNLIMITED && is_near(kibibytes << 10, size + kind->spare, limit))
            return fail(err, -EDQUOT,
                        TEXT("its %s is %" PRIu64 " MiB, and %" PRIu64 " are in use", kind->name, limit >> 20,
                             kibibytes >> 10),
                        TEXT("raise the limit: prlimit --pid %d --%s=%" PRIu64, process->status.pid,
                             kind->option, limit + 2 * (size + kind->spare)));
    }
    return check_setting("vm", "max_map_count", mapping_count, SPARE_MAPPINGS, err);
}
