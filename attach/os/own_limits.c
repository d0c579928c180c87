#include "attach/os/own_limits.h"

#include <linux/capability.h>
#include <sched.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/os/process.h"

#define DESCRIPTORS_WANTED ((rlim_t)1 << 20) /* the default of fs.nr_open */
#define HIGHEST_NICE (-20)

/* Since Linux 6.12 any user may ask for a short slice, which lets a thread go first when it wakes. */
#define SHORT_SLICE_NANOSECONDS 500000

static int nice_before;

static rlim_t raise_limit(int resource, rlim_t wanted)
{
    struct rlimit limit = { 0 };
    getrlimit(resource, &limit);
    if (limit.rlim_max < wanted && setrlimit(resource, &(struct rlimit){ wanted, wanted }) == 0)
        return wanted;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
    return limit.rlim_cur;
}

size_t own_limits_raise(void)
{
    raise_limit(RLIMIT_MEMLOCK, RLIM_INFINITY);
    return raise_limit(RLIMIT_NOFILE, DESCRIPTORS_WANTED);
}

/* Another policy was chosen on purpose, with chrt. glibc has sched_setattr only since 2.41. */
static void set_slice(uint64_t nanoseconds)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr = { sizeof(attr), SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0), .runtime = nanoseconds };
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attr, 0);
}

void own_priority_raise(void)
{
    nice_before = getpriority(PRIO_PROCESS, 0);
    for (int nice = HIGHEST_NICE; nice < nice_before && setpriority(PRIO_PROCESS, 0, nice) < 0;)
        nice++;
    set_slice(SHORT_SLICE_NANOSECONDS);
}

void own_priority_restore(void)
{
    setpriority(PRIO_PROCESS, 0, nice_before);
    set_slice(0);
}

bool own_has_capability(int capability)
{
    struct process self;
    struct error ignored;
    bool has = process_open(&self, getpid(), &ignored) == 0 && self.status.capabilities >> capability & 1;
    process_close(&self);
    return has;
}

bool own_right_to_trace(void)
{
    return own_has_capability(CAP_SYS_PTRACE);
}

/* A capability, a limit and the cgroup all have a say, so it is tried. */
bool own_right_to_real_time(void)
{
    if (sched_getscheduler(0) != SCHED_OTHER ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) < 0)
        return false;
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
    return true;
}

/* A runtime puts them into the bounding set. On a host that set is full, and includes CAP_SYS_MODULE. */
char *own_ineffective_capabilities(void)
{
    static const struct {
        int number;
        const char *name;
    } useful[] = { { CAP_SYS_PTRACE, "SYS_PTRACE" }, { 38, "PERFMON" },        { 39, "BPF" },
                   { CAP_SYS_ADMIN, "SYS_ADMIN" },   { CAP_SYSLOG, "SYSLOG" }, { CAP_IPC_LOCK, "IPC_LOCK" },
                   { CAP_SYS_NICE, "SYS_NICE" } }; /* headers before Linux 5.8 lack two of the names */
    if (geteuid() == 0 || prctl(PR_CAPBSET_READ, CAP_SYS_MODULE) != 0)
        return NULL;
    char names[TEXT_SIZE] = "";
    for (size_t i = 0; i < COUNT_OF(useful); i++)
        if (prctl(PR_CAPBSET_READ, useful[i].number) == 1 && !own_has_capability(useful[i].number))
            text_format(names, "%s", TEXT("%s%sCAP_%s", names, *names ? ", " : "", useful[i].name));
    return *names ? must_format("%s", names) : NULL;
}
