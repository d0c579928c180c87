#include "attach/events/kernel/late_copy.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/files.h"
#include "attach/unwind/machine.h"

/* A real-time thread takes its CPU at once, unless the kernel throttles such threads or a hypervisor holds
 * the CPU. Both last longer than this. */
#define DELAY_MAX (MILLISECOND / 2)

/* An ordinary thread often does so too. It has then spent next to no time in the run queue, and far less than
 * the sampled thread would need to leave its call, make another, and lose the CPU there. */
#define QUEUED_NANOSECONDS_MAX 1000

/* This much of the top of the stack is read again, and must not have changed. */
#define COMPARED_SIZE 512

static bool bind_to(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    return sched_setaffinity(0, sizeof(cpus), &cpus) == 0;
}

/* Another policy than the usual one was chosen on purpose, with chrt. */
bool late_copier_open(struct late_copier *copier)
{
    copier->schedstat = copier->stat = -1;
    copier->draft = must_calloc(1, sizeof(*copier->draft) + LATE_COPY_MAX);
    if (!bind_to(copier->cpu))
        return false;
    copier->is_real_time = sched_getscheduler(0) == SCHED_OTHER &&
                           pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }) == 0;
    if (!copier->is_real_time)
        copier->schedstat = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    return copier->is_real_time || copier->schedstat >= 0;
}

/* A CPU that goes offline unbinds its threads. */
bool late_copier_is_bound(const struct late_copier *copier)
{
    if (sched_getcpu() == copier->cpu)
        return true;
    bind_to(copier->cpu);
    return false;
}

void late_copier_close(struct late_copier *copier)
{
    close_fd(&copier->schedstat);
    close_fd(&copier->stat);
    free(copier->draft);
}

static struct switch_counts own_switches(void)
{
    struct rusage usage = { 0 };
    getrusage(RUSAGE_THREAD, &usage);
    return (struct switch_counts){ usage.ru_nvcsw, usage.ru_nivcsw };
}

static bool read_own_queued(const struct late_copier *copier, uint64_t *queued)
{
    char text[96], *at = text;
    ssize_t size = pread(copier->schedstat, text, sizeof(text) - 1, 0);
    text[MAX(size, 0)] = '\0';
    strtoull(at, &at, 10);
    *queued = strtoull(at, &at, 10);
    return strtoull(at, NULL, 10) > 0;
}

void late_copier_wait(struct late_copier *copier)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    struct switch_counts before = own_switches();
    if (!copier->is_real_time)
        read_own_queued(copier, &copier->queued);
    sigwaitinfo(&signals, NULL);
    copier->switches = own_switches();
    /* Otherwise the signal was pending already: it came while we were off the CPU for another reason. */
    copier->was_woken =
        copier->switches.voluntary == before.voluntary + 1 && copier->switches.forced == before.forced;
}

static struct iovec remote(uint64_t address, size_t size)
{
    return (struct iovec){ (void *)(uintptr_t)address, size }; // NOLINT(performance-no-int-to-ptr)
}

static bool read_anchor(pid_t tid, const struct thread_places *places, struct place *anchor)
{
    const struct iovec fields[] = { remote(places->anchor_pc, WORD), remote(places->anchor_sp, WORD),
                                    remote(places->anchor_fp, WORD) };
    return process_vm_readv(tid, &(struct iovec){ anchor, sizeof(*anchor) }, 1, fields, COUNT_OF(fields),
                            0) == sizeof(*anchor);
}

/* Chooses the draft's bytes. False if there is nothing to add to the sample. */
static bool plan(struct late_copy *draft, const struct perf_sample *sample, uint64_t sp,
                 const struct thread_places *places)
{
    draft->start = sp + sample->stack_size;
    if (!places) {
        /* The kernel's copy ends early only at the end of the stack, and so does ours. */
        draft->size = LATE_COPY_MAX;
        return sample->stack + sample->stack_size + WORD == (const char *)sample->user_part_end;
    }
    if (!places->stack_high || !read_anchor(sample->tid, places, &draft->anchor))
        return false;
    draft->anchor_address = places->anchor_sp;
    if (draft->anchor.sp <= places->stack_low || draft->anchor.sp >= places->stack_high)
        draft->anchor.sp = 0;
    /* Native code can run on a stack of its own. An anchor without a pc has it just below its frame. */
    if (sp < places->stack_low || sp >= places->stack_high)
        draft->start = draft->anchor.sp ? draft->anchor.sp - WORD : places->stack_high;
    draft->size = MIN(places->stack_high - MIN(draft->start, places->stack_high), LATE_COPY_MAX);
    return draft->size > 0 || draft->anchor.sp || places->carrier;
}

/* A system call that is under way can still write to the stack, as into the buffer of a read. */
static bool read_stack(struct late_copy *draft, const struct perf_sample *sample, uint64_t sp)
{
    char top[COMPARED_SIZE];
    size_t compared = sample->in_kernel ? 0 : MIN(sizeof(top), sample->stack_size);
    ssize_t size =
        process_vm_readv(sample->tid, (struct iovec[]){ { top, compared }, { draft->bytes, draft->size } }, 2,
                         (struct iovec[]){ remote(sp, compared), remote(draft->start, draft->size) }, 2, 0);
    if (size < (ssize_t)compared)
        return false;
    draft->size = (size_t)size - compared;
    return memcmp(top, sample->stack, compared) == 0;
}

/* The recorder can close its own way into the JVM's memory at any time. */
struct thread_memory {
    struct jvm_memory port;
    pid_t tid;
};

static bool read_thread_memory(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    const struct iovec theirs = remote(address, size);
    return process_vm_readv(((const struct thread_memory *)port)->tid, &(struct iovec){ out, size }, 1,
                            &theirs, 1, 0) == (ssize_t)size;
}

static void read_carried(struct late_copy *draft, const struct thread_places *places)
{
    const struct thread_memory memory = { { read_thread_memory }, draft->tid };
    struct carrier_reader reader;
    carrier_reader_clone(&reader, places->carrier, &memory.port);
    carrier_reader_read(&reader, places->java_thread, LATE_COPY_MAX, &draft->carried);
}

static bool has_preempted_at_once(const struct late_copier *copier)
{
    uint64_t queued;
    return copier->was_woken && (copier->is_real_time || (read_own_queued(copier, &queued) &&
                                                          queued - copier->queued <= QUEUED_NANOSECONDS_MAX));
}

/* The sampled thread could have run on another CPU, which the kernel would then name as its own. A real-time
 * thread need not have given way at all. */
static bool is_still_behind_us(struct late_copier *copier, const struct perf_sample *sample)
{
    char text[1024];
    if (copier->stat_tid != sample->tid) {
        close_fd(&copier->stat);
        snprintf(text, sizeof(text), "/proc/%d/task/%d/stat", sample->pid, sample->tid);
        copier->stat = open(text, O_RDONLY | O_CLOEXEC);
    }
    ssize_t size = pread(copier->stat, text, sizeof(text) - 1, 0);
    copier->stat_tid = size > 0 ? sample->tid : 0;
    text[MAX(size, 0)] = '\0';
    struct proc_stat stat = proc_parse_stat(text);
    return size > 0 && stat.cpu == (uint64_t)copier->cpu && stat.real_time_priority == 0;
}

static bool has_kept_cpu(const struct late_copier *copier, const struct perf_sample *sample)
{
    struct switch_counts now = own_switches();
    return now.voluntary == copier->switches.voluntary && now.forced == copier->switches.forced &&
           sample_clock_now() <= sample->time + DELAY_MAX;
}

struct late_copy *late_copier_take(struct late_copier *copier, const struct perf_sample *sample,
                                   const struct thread_places *places)
{
    struct registers registers = { 0 };
    const struct machine *machine = walk_own_machine();
    machine->read_registers(sample->attr->sample_regs_user, sample->registers, &registers);
    uint64_t sp = registers.values[machine->sp];
    struct late_copy *draft = copier->draft;
    *draft = (struct late_copy){ .tid = sample->tid, .time = sample->time };
    if (!has_preempted_at_once(copier) || !plan(draft, sample, sp, places) || !read_stack(draft, sample, sp))
        return NULL;
    if (places && places->carrier)
        read_carried(draft, places);
    if (is_still_behind_us(copier, sample) && has_kept_cpu(copier, sample))
        return memcpy(must_realloc(NULL, sizeof(*draft) + draft->size), draft, sizeof(*draft) + draft->size);
    carried_thread_free(&draft->carried);
    return NULL;
}

size_t late_copy_total_size(const struct late_copy *copy)
{
    size_t size = copy->size;
    for (size_t i = 0; i < arrlenu(copy->carried.chunks); i++)
        size += copy->carried.chunks[i].size;
    return size;
}

void late_copy_free(struct late_copy *copy)
{
    carried_thread_free(&copy->carried);
    free(copy);
}
