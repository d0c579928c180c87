#include "attach/events/kernel/sampling_limits.h"

#include <errno.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/os/own_limits.h"

#define FULL_RATE 999
#define REDUCED_RATE 99
#define CPUS_AT_FULL_RATE 8

#define SAMPLE_SIZE_WITHOUT_COPY 1280
#define RING_SIZE_MAX ((uint64_t)32 << 20)
#define RING_SIZE_USUAL ((uint64_t)2 << 20)

/* For agents, libraries and our own files. */
#define SPARE_DESCRIPTORS 256

/* Each takes over a kilobyte of the kernel's memory. */
#define EVENTS_MAX ((size_t)1 << 18)

static bool is_under_seccomp(void)
{
    struct process self;
    struct error ignored;
    bool filtered = process_open(&self, getpid(), &ignored) == 0 && self.status.has_seccomp;
    process_close(&self);
    return filtered;
}

int sampling_limits_explain(int code, struct error *err)
{
    long paranoid = kernel_setting("perf_event_paranoid", 2);
    if (code == -EMFILE || code == -ENFILE)
        return fail(err, code, "there are too few file descriptors to sample with",
                    code == -EMFILE ? DESCRIPTORS_REMEDY : "raise the sysctl fs.file-max");
    if (code == -ESRCH)
        return fail(err, code, "the process ended before sampling began", NULL);
    /* The kernel itself refuses with EACCES. Docker's and containerd's filters give EPERM, and Podman's
     * ENOSYS. */
    if ((code == -EPERM || code == -ENOSYS) && is_under_seccomp())
        return fail(err, -EACCES, "a seccomp filter forbids perf_event_open here",
                    "add the capabilities PERFMON and BPF (Docker: --cap-add; Kubernetes: "
                    "securityContext.capabilities.add), or SYS_ADMIN before Docker 23 or Linux 5.8; an older "
                    "Podman needs SYS_ADMIN as well");
    if (code != -EACCES && code != -EPERM)
        return fail(err, code, TEXT("this kernel offers no sampling (perf_event_open: %s)", strerror(-code)),
                    "use Linux 4.1 or later with CONFIG_PERF_EVENTS, outside a sandbox such as gVisor");
    if (paranoid > 2)
        return fail(err, -EACCES,
                    TEXT("kernel.perf_event_paranoid is %ld, at which Debian and Ubuntu allow sampling only "
                         "with CAP_SYS_ADMIN",
                         paranoid),
                    "run as root (in a container, with CAP_SYS_ADMIN), or on the host `sudo sysctl "
                    "kernel.perf_event_paranoid=2`");
    return fail(err, -EACCES, "this user may not sample that process",
                "run as its user, or as root (in a container, with CAP_PERFMON)");
}

static int try_event(pid_t pid, bool with_kernel)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.exclude_kernel = !with_kernel;
    int fd = perf_event_open(&attr, pid, -1);
    return fd < 0 ? fd : close(fd);
}

int sampling_limits_check(const struct process *process, bool *without_kernel, struct error *err)
{
    int rc = try_event(process->status.pid, true);
    *without_kernel = rc < 0;
    if (rc < 0)
        rc = try_event(process->status.pid, false);
    if (rc == -EACCES && process_is_ours(process) && getuid() == geteuid() && try_event(0, false) == 0)
        return fail(err, rc, "this user may not sample that process: " HIDDEN_CAUSE,
                    "run as root (in a container, with CAP_PERFMON)");
    return rc < 0 ? sampling_limits_explain(rc, err) : 0;
}

uint64_t sampling_frequency(const struct sampling *sampling)
{
    uint64_t most = (uint64_t)kernel_setting("perf_event_max_sample_rate", 100000);
    uint64_t wanted = sampling->frequency                                 ? sampling->frequency
                      : sysconf(_SC_NPROCESSORS_ONLN) > CPUS_AT_FULL_RATE ? REDUCED_RATE
                                                                          : FULL_RATE;
    return wanted < most ? wanted : most;
}

static uint64_t at_most(uint64_t value, uint64_t limit)
{
    return value < limit ? value : limit;
}

int sampling_limits_open_rings(struct rings *rings, const struct sampling *sampling, uint64_t share,
                               struct source_facts *facts, struct error *err)
{
    uint64_t sample = SAMPLE_SIZE_WITHOUT_COPY + (sampling->stacks == STACKS_COPY ? sampling->stack_size : 0);
    uint64_t enough = sample * sampling_frequency(sampling) / 2;
    /* Another event can come at any rate. */
    uint64_t wanted = at_most(
        sampling->perf_event ? RING_MEMORY_MAX / 2
                             : at_most(enough < RING_SIZE_USUAL ? RING_SIZE_USUAL : enough, RING_SIZE_MAX),
        share);
    own_limits_raise();
    if (ring_size_within(wanted) <= sample)
        return fail(err, -E2BIG,
                    TEXT("so many buffers would take more than the limit of %u MiB",
                         (unsigned)(RING_MEMORY_MAX >> 20)),
                    "leave out --per-thread, or lower --stack-size");
    int rc = rings_open(rings, sample, wanted);
    facts->has_small_rings = rings->size < ring_size_within(wanted);
    if (rc == -ENOBUFS)
        return fail(err, rc, "too little memory may be locked for the samples' buffers",
                    "end this user's other recordings, " LOCKING_REMEDY);
    return rc < 0 ? sampling_limits_explain(rc, err) : 0;
}

size_t sampling_limits_max_threads(size_t events_each)
{
    size_t limit = own_limits_raise(), spare = at_most(SPARE_DESCRIPTORS, limit / 2) + events_each;
    return limit > spare ? at_most(limit - spare, EVENTS_MAX) / events_each : 0;
}
