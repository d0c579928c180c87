#include "attach/events/kernel/ring_events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/events/kernel/late_readers.h"
#include "attach/unwind/walk.h"

static struct perf_event_attr clock_attr(const struct sampling *sampling)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.freq = 1;
    attr.sample_freq = sampling_frequency(sampling);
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

/* On the CPU of each ring from first on. */
static int open_for_thread(const struct ring_events *events, const struct perf_event_attr *attr, pid_t tid,
                           size_t first, struct thread_event **fds)
{
    for (size_t i = first; i < arrlenu(events->rings.each); i++) {
        const struct ring *ring = &events->rings.each[i];
        int fd = perf_event_open(attr, tid, ring->cpu);
        if (fd < 0)
            return fd;
        arrput(*fds, ((struct thread_event){ fd, ring->cpu }));
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
            return -errno;
    }
    return 0;
}

static void close_all(struct thread_event **fds)
{
    for (size_t i = 0; i < arrlenu(*fds); i++)
        close((*fds)[i].fd);
    arrfree(*fds);
}

static void close_cpu_clock(struct cpu_clock *cpu)
{
    close_fd(&cpu->fd);
    offline_mark_close(&cpu->mark);
}

/* The mark comes first, so that no time offline goes unseen. The filter is set before the clock can run.
 * -ENODEV if the CPU is offline. */
static int open_cpu_clock(const struct ring_events *events, struct filtered_clock *clock, size_t index)
{
    const struct ring *ring = &events->rings.each[index];
    struct perf_event_attr attr = events->attr;
    attr.exclude_idle = 1;
    if (index == arrlenu(clock->cpus))
        arrput(clock->cpus, ((struct cpu_clock){ -1, { -1, -1 } }));
    struct cpu_clock *cpu = &clock->cpus[index];
    close_cpu_clock(cpu);
    int rc = offline_mark_open(&cpu->mark, ring->cpu);
    if (rc == 0 && (cpu->fd = perf_event_open(&attr, -1, ring->cpu)) < 0)
        rc = cpu->fd;
    if (rc == 0 && (ioctl(cpu->fd, PERF_EVENT_IOC_SET_BPF, clock->filter.program) < 0 ||
                    ioctl(cpu->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0))
        rc = -errno;
    if (rc < 0)
        close_cpu_clock(cpu);
    return rc;
}

static void close_clock(struct ring_events *events, struct filtered_clock *clock)
{
    for (size_t i = arrlenu(events->clocks); i-- > 0;)
        if (events->clocks[i] == clock)
            arrdelswap(events->clocks, i);
    for (size_t i = 0; i < arrlenu(clock->cpus); i++)
        close_cpu_clock(&clock->cpus[i]);
    arrfree(clock->cpus);
    process_filter_close(&clock->filter);
    free(clock);
}

/* *found is NULL after a failure. */
static int find_clock(struct ring_events *events, const struct process *process,
                      struct filtered_clock **found)
{
    uint64_t namespace = process_filter_namespace(process);
    for (size_t i = 0; i < arrlenu(events->clocks); i++)
        if ((*found = events->clocks[i])->filter.namespace == namespace)
            return 0;
    struct filtered_clock *clock = must_calloc(1, sizeof(*clock));
    arrput(events->clocks, clock);
    int rc = process_filter_open(&clock->filter, process, arrlenu(events->rings.each));
    for (size_t i = 0; rc == 0 && i < arrlenu(events->rings.each); i++)
        if ((rc = open_cpu_clock(events, clock, i)) == -ENODEV)
            rc = 0;
    if (rc < 0)
        close_clock(events, clock);
    *found = rc < 0 ? NULL : clock;
    return rc;
}

static int explain_filter_memory(struct error *err)
{
    return fail(err, -ENOBUFS, "the filter of a clock for each CPU is over the limit on locked memory",
                "set `ulimit -l unlimited` (systemd: LimitMEMLOCK=infinity; Docker: --ulimit memlock=-1), or "
                "run as root (in a container, with CAP_SYS_RESOURCE)");
}

static bool try_per_cpu(struct ring_events *events, const struct process *process, struct error *why_not)
{
    struct filtered_clock *clock;
    int rc = find_clock(events, process, &clock);
    if (rc == 0)
        return true;
    if (rc == -EPERM || rc == -EACCES)
        fail(why_not, rc, "a clock for each CPU needs more rights", PER_CPU_REMEDY);
    else if (rc == -ENOBUFS)
        explain_filter_memory(why_not);
    else if (rc == -EMFILE)
        sampling_limits_explain(rc, why_not);
    else
        fail(why_not, rc, TEXT("the kernel cannot filter a clock for each CPU (%s)", strerror(-rc)),
             "that takes BPF and Linux 4.10, or 5.7 inside a container");
    return false;
}

/* no_filter says why there is no clock for each CPU, if one was tried. */
static int check_threads_only(const struct error *no_filter, struct error *err)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.inherit = attr.inherit_thread = 1;
    int fd = perf_event_open(&attr, 0, -1);
    if (fd == -EINVAL && no_filter->code)
        return fail(
            err, -ENOTSUP,
            TEXT("%s, and before Linux 5.13 only that clock can sample several JVMs", no_filter->cause),
            TEXT("%s; or record one JVM", no_filter->remedy));
    if (fd == -EINVAL)
        return fail(err, -ENOTSUP,
                    "before Linux 5.13, a thread's events pass to the processes that it starts",
                    "record one JVM, or the default event");
    return fd < 0 ? sampling_limits_explain(fd, err) : close(fd);
}

int ring_events_open(struct ring_events *events, const struct process *process,
                     const struct source_setup *setup, const struct perf_event_attr *counted,
                     struct source_facts *facts, struct error *err)
{
    *events = (struct ring_events){ .scope = setup->scope };
    int rc = sampling_limits_check(process, &facts->without_kernel, err);
    if (rc == 0)
        rc =
            sampling_limits_open_rings(&events->rings, setup->sampling,
                                       RING_MEMORY_MAX / (uint64_t)sysconf(_SC_NPROCESSORS_ONLN), facts, err);
    if (rc < 0)
        return rc;
    events->attr = ring_events_with_stacks(counted ? counted_attr(counted) : clock_attr(setup->sampling),
                                           setup->sampling, facts->without_kernel);
    events->rings.has_cpu_field = events->attr.sample_type & PERF_SAMPLE_CPU;
    events->is_per_cpu = !counted && try_per_cpu(events, process, &facts->per_thread);
    events->reports_changes = !events->is_per_cpu || setup->scope == PROCESS_LAUNCHED;
    if (!events->is_per_cpu)
        events->attr = following_threads(events->attr);
    return events->scope == PROCESS_SET && !events->is_per_cpu ? check_threads_only(&facts->per_thread, err)
                                                               : 0;
}

void ring_events_close(struct ring_events *events)
{
    while (arrlen(events->clocks) > 0)
        close_clock(events, events->clocks[0]);
    arrfree(events->clocks);
    rings_close(&events->rings);
}

/* With a clock for each CPU, the event of a thread only reports. */
static struct perf_event_attr thread_attr(const struct ring_events *events)
{
    struct perf_event_attr attr = events->is_per_cpu ? following_threads(perf_dummy_attr()) : events->attr;
    attr.inherit_thread = events->scope == PROCESS_SET;
    return attr;
}

/* How many events of single threads may be open. */
static size_t thread_fds_max(const struct ring_events *events)
{
    size_t cpus = arrlenu(events->rings.each);
    return sampling_limits_max_threads(cpus) * cpus;
}

/* A launched command is still one thread, so an event that follows it and its descendants costs little. */
static int add_to_clock(struct ring_events *events, const struct process *process, struct process_events *own)
{
    const struct perf_event_attr follower = thread_attr(events);
    int rc = find_clock(events, process, &own->clock);
    if (rc < 0)
        return rc;
    own->clock->users++;
    rc = process_filter_add(&own->clock->filter, process_filter_id(&own->clock->filter, process));
    return rc == 0 && events->scope == PROCESS_LAUNCHED
               ? open_for_thread(events, &follower, process->status.pid, 0, &own->fds)
               : rc;
}

static int open_per_thread(struct ring_events *events, const struct process *process,
                           struct process_events *own, const struct source_setup *setup,
                           struct source_facts *facts)
{
    const struct perf_event_attr attr = thread_attr(events);
    own->threads = threads_list(process);
    size_t cpus = arrlenu(events->rings.each), room = thread_fds_max(events);
    int rc = 0;
    for (size_t i = 0; (rc == 0 || rc == -ESRCH) && i < arrlenu(own->threads); i++) {
        if (events->thread_fds + arrlenu(own->fds) + cpus > room) {
            facts->threads_left_out += arrlenu(own->threads) - i;
            rc = own->fds ? 0 : -EMFILE;
            break;
        }
        rc = open_for_thread(events, &attr, own->threads[i].tid, 0, &own->fds);
        if (setup && setup->meanwhile && i % 64 == 0)
            setup->meanwhile(setup->sink);
    }
    return rc < 0 && rc != -ESRCH ? rc : own->fds ? 0 : -ESRCH;
}

int ring_events_add(struct ring_events *events, const struct process *process, struct process_events *own,
                    const struct source_setup *setup, struct source_facts *facts, struct error *err)
{
    *own = (struct process_events){ 0 };
    int rc = events->is_per_cpu ? add_to_clock(events, process, own)
                                : open_per_thread(events, process, own, setup, facts);
    events->thread_fds += arrlenu(own->fds);
    if (rc == -ENOBUFS)
        return explain_filter_memory(err);
    if (rc == -E2BIG)
        return fail(err, rc, TEXT("no more than %d processes can be sampled at once", FILTERED_PROCESSES_MAX),
                    "name the JVMs that matter");
    return rc < 0 ? sampling_limits_explain(rc, err) : 0;
}

static void enable_from(const struct thread_event *fds, size_t first)
{
    for (size_t i = first; i < arrlenu(fds); i++)
        ioctl(fds[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

void ring_events_enable(const struct process_events *own)
{
    enable_from(own->fds, 0);
    for (size_t i = 0; own->clock && i < arrlenu(own->clock->cpus); i++)
        ioctl(own->clock->cpus[i].fd, PERF_EVENT_IOC_ENABLE, 0);
}

void ring_events_wake(const struct ring_events *events, const struct process_events *own,
                      struct late_readers *readers)
{
    for (size_t i = 0; !own->clock && i < arrlenu(own->fds); i++)
        late_readers_listen(readers, own->fds[i].fd, own->fds[i].cpu);
    for (size_t i = 0; own->clock && i < arrlenu(own->clock->cpus); i++)
        late_readers_listen(readers, own->clock->cpus[i].fd, events->rings.each[i].cpu);
}

static void renew_clock(const struct ring_events *events, struct filtered_clock *clock,
                        struct source_facts *facts)
{
    for (size_t i = 0; i < arrlenu(events->rings.each); i++) {
        if (i < arrlenu(clock->cpus) && offline_mark_is_whole(&clock->cpus[i].mark))
            continue;
        int rc = open_cpu_clock(events, clock, i);
        if (rc == 0 && clock->users > 0)
            ioctl(clock->cpus[i].fd, PERF_EVENT_IOC_ENABLE, 0);
        facts->late_cpus += rc == 0;
        facts->has_missed_cpu |= rc < 0 && rc != -ENODEV;
    }
}

void ring_events_renew_clocks(struct ring_events *events, struct source_facts *facts)
{
    for (size_t i = 0; i < arrlenu(events->clocks); i++)
        renew_clock(events, events->clocks[i], facts);
}

void ring_events_extend(struct ring_events *events, const struct process *process, struct process_events *own,
                        size_t first, struct source_facts *facts)
{
    const struct perf_event_attr attr = thread_attr(events);
    struct thread *threads = threads_list(process);
    size_t room = thread_fds_max(events), each = arrlenu(events->rings.each) - first;
    for (size_t i = 0; i < arrlenu(threads); i++) {
        size_t before = arrlenu(own->fds);
        int rc = events->thread_fds + each > room
                     ? -EMFILE
                     : open_for_thread(events, &attr, threads[i].tid, first, &own->fds);
        enable_from(own->fds, before);
        events->thread_fds += arrlenu(own->fds) - before;
        facts->has_missed_cpu |= rc < 0 && rc != -ESRCH;
    }
    arrfree(threads);
}

void ring_events_remove(struct ring_events *events, const struct process *process, struct process_events *own)
{
    if (own->clock)
        process_filter_remove(&own->clock->filter, process_filter_id(&own->clock->filter, process));
    events->thread_fds -= arrlenu(own->fds);
    if (own->clock && --own->clock->users == 0)
        close_clock(events, own->clock);
    close_all(&own->fds);
    arrfree(own->threads);
}
