#include "attach/sampling/ring_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/unwind/walk.h"

static struct perf_event_attr clock_attr(const struct sampling *sampling)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.freq = 1;
    attr.sample_freq = allowance_frequency(sampling);
    attr.exclude_kernel = 0;
    attr.sample_type |= PERF_SAMPLE_PERIOD;
    return attr;
}

/* With a period in its samples, the kernel takes every occurrence, and gives it the event's own amount. */
static struct perf_event_attr counted_attr(const struct perf_event_attr *counted)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.type = counted->type;
    attr.config = counted->config;
    attr.sample_period = counted->sample_period;
    attr.exclude_user = counted->exclude_user;
    attr.exclude_kernel = counted->exclude_kernel;
    attr.sample_type |= (counted->sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_CPU)) |
                        (attr.sample_period == 1 ? PERF_SAMPLE_PERIOD : 0);
    return attr;
}

struct perf_event_attr ring_events_with_stacks(struct perf_event_attr attr, const struct sampling *sampling,
                                               bool without_kernel)
{
    attr.exclude_kernel |= without_kernel;
    attr.exclude_hv = attr.exclude_callchain_kernel = without_kernel;
    attr.sample_type |= sampling->stacks == STACKS_NONE ? 0 : PERF_SAMPLE_CALLCHAIN;
    if (sampling->stacks == STACKS_COPY) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = walk_sampled_registers(walk_own_machine());
        attr.sample_stack_user = (uint32_t)sampling->stack_size;
        attr.exclude_callchain_user = 1;
    }
    return attr;
}

static struct perf_event_attr following_threads(struct perf_event_attr attr)
{
    attr.inherit = attr.task = attr.comm = attr.comm_exec = attr.mmap = attr.mmap2 = 1;
    return attr;
}

/* pid is -1 for all, and then the filter is set before the event can run. */
static int open_on_each_cpu(struct ring_events *events, const struct perf_event_attr *attr, pid_t pid)
{
    for (size_t i = 0; i < arrlenu(events->rings.each); i++) {
        const struct ring *ring = &events->rings.each[i];
        int fd = perf_event_open(attr, pid, ring->cpu);
        if (fd < 0)
            return fd;
        arrput(events->fds, fd);
        if ((pid < 0 && ioctl(fd, PERF_EVENT_IOC_SET_BPF, events->filter.program) < 0) ||
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
            return -errno;
    }
    return 0;
}

static void close_events(struct ring_events *events)
{
    for (size_t i = 0; i < arrlenu(events->fds); i++)
        close(events->fds[i]);
    arrfree(events->fds);
    process_filter_close(&events->filter);
}

/* A launched command is still one thread, so an event that follows it and its descendants costs little. */
static int open_per_cpu(struct ring_events *events, const struct process *process, bool is_launch)
{
    struct perf_event_attr attr = events->attr, follower = following_threads(perf_dummy_attr());
    attr.exclude_idle = 1;
    int rc = process_filter_open(&events->filter, process, arrlenu(events->rings.each));
    if (rc == 0)
        rc = open_on_each_cpu(events, &attr, -1);
    return rc == 0 && is_launch ? open_on_each_cpu(events, &follower, process->status.pid) : rc;
}

static bool try_per_cpu(struct ring_events *events, const struct process *process, bool is_launch,
                        struct error *why_not)
{
    int rc = open_per_cpu(events, process, is_launch);
    if (rc == 0)
        return true;
    close_events(events);
    if (rc == -EPERM || rc == -EACCES)
        fail(why_not, rc, "a clock for each CPU needs more rights", PER_CPU_REMEDY);
    else if (rc == -EMFILE)
        allowance_explain(rc, why_not);
    else
        fail(why_not, rc, TEXT("the kernel cannot filter a clock for each CPU (%s)", strerror(-rc)),
             "that takes BPF and Linux 4.10, or 5.7 inside a container");
    return false;
}

static int open_per_thread(struct ring_events *events, const struct process *process,
                           const struct source_setup *setup, struct source_facts *facts)
{
    events->attr = following_threads(events->attr);
    events->threads = threads_list(process);
    size_t room = allowance_threads(arrlenu(events->rings.each)), opened = 0;
    for (size_t i = 0; i < arrlenu(events->threads); i++) {
        if (opened == room) {
            facts->threads_left_out = arrlenu(events->threads) - i;
            break;
        }
        int rc = open_on_each_cpu(events, &events->attr, events->threads[i].tid);
        if (rc < 0 && rc != -ESRCH)
            return rc;
        opened += rc == 0;
        if (setup->meanwhile && i % 64 == 0)
            setup->meanwhile(setup->context);
    }
    return opened > 0 ? 0 : room == 0 ? -EMFILE : -ESRCH;
}

int ring_events_open(struct ring_events *events, const struct process *process,
                     const struct source_setup *setup, const struct perf_event_attr *counted,
                     struct source_facts *facts, struct error *err)
{
    *events = (struct ring_events){ .filter = { -1, -1, -1 } };
    int rc = allowance_check(process, &facts->without_kernel, err);
    if (rc == 0)
        rc = allowance_open_rings(&events->rings, setup->sampling,
                                  RING_MEMORY_MAX / (uint64_t)sysconf(_SC_NPROCESSORS_ONLN), facts, err);
    if (rc < 0)
        return rc;
    events->attr = ring_events_with_stacks(counted ? counted_attr(counted) : clock_attr(setup->sampling),
                                           setup->sampling, facts->without_kernel);
    events->rings.has_cpu_field = events->attr.sample_type & PERF_SAMPLE_CPU;
    events->is_per_cpu = !counted && try_per_cpu(events, process, setup->is_launch, &facts->per_thread);
    events->reports_changes = !events->is_per_cpu || setup->is_launch;
    rc = events->is_per_cpu ? 0 : open_per_thread(events, process, setup, facts);
    return rc < 0 ? allowance_explain(rc, err) : 0;
}

void ring_events_enable(const struct ring_events *events)
{
    for (size_t i = 0; i < arrlenu(events->fds); i++)
        ioctl(events->fds[i], PERF_EVENT_IOC_ENABLE, 0);
}

void ring_events_close(struct ring_events *events)
{
    close_events(events);
    rings_close(&events->rings);
    arrfree(events->threads);
}
