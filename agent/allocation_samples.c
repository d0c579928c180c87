/* All naming happens inside the event. The sampled thread's own stack keeps those classes loaded, whereas a
 * jmethodID that is looked at later can crash the JVM. */
#include "agent/allocation_samples.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/live_interval.h"
#include "agent/live_table.h"
#include "agent/record_ring.h"
#include "agent/sample_distances.h"
#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "agent/shared/sparse_memory.h"
#include "agent/vm.h"

/* A safepoint or the scheduler can hold a thread inside its event, so there are more than CPUs. */
#define STACK_BUFFERS 512

#define SITE_SET_BITS 15
#define SITE_WAYS 4

/* Between two sweeps of the live objects lies at least this time, and this many times the CPU time of one. */
#define SWEEP_INTERVAL (100 * MILLISECOND)
#define SWEEP_REST_FACTOR 500

/* For a collector that has cleared a canary to clear the other weak references too. */
#define CLEARING_TIME (20 * MILLISECOND)

#define GATE_OPEN 1U
#define GATE_USER 2U

/* Room for one event's work. The thread's own stack may be nearly used up. */
struct stack_buffer {
    struct vm_thread thread;
    union {
        struct vm_frame frames[ALLOCATION_FRAMES_MAX + 1];
        uint64_t sites[ALLOCATION_FRAMES_MAX]; /* each is written over frames that have been read */
    };
};

/* One mapping, of which only the pages in use take memory. */
struct sampler {
    _Alignas(64) atomic_bool is_taken[STACK_BUFFERS];
    _Atomic uint64_t described[1 << SITE_SET_BITS][SITE_WAYS]; /* a site that falls out is described again */
    struct record_ring ring;
    struct live_table live;
    struct stack_buffer buffers[STACK_BUFFERS];
    struct sample_intervals intervals;
    uint64_t next_sweep, clearing_end;
    struct live_interval live_interval;
    _Atomic uint64_t lost, lost_live, unsent_bytes;
};

_Static_assert(sizeof(struct sampler) <= SAMPLER_SIZE_MAX, "perf-java looks for that much room");

static struct sampler *_Atomic current;

/* An event can still come, or be running, long after it was turned off. Whoever leaves last frees current. */
static atomic_uint gate;

static bool enter(void)
{
    for (unsigned seen = gate; seen & GATE_OPEN;)
        if (atomic_compare_exchange_weak(&gate, &seen, seen + GATE_USER))
            return true;
    return false;
}

static void leave(unsigned share)
{
    if (atomic_fetch_sub(&gate, share) != share)
        return;
    if (current->intervals.live)
        live_table_release(&current->live);
    munmap(current, sizeof(struct sampler));
    current = NULL;
}

uint64_t allocation_samples_jvm_interval(struct sample_intervals intervals)
{
    return interval_for_jvm(
        MIN(intervals.alloc ? intervals.alloc : UINT64_MAX, intervals.live ? intervals.live : UINT64_MAX));
}

int allocation_samples_open(struct sample_intervals intervals)
{
    if (current)
        return -EAGAIN;
    if (distances_begin(allocation_samples_jvm_interval(intervals), vm_feature_version()) < 0)
        return -ENOMEM;
    struct sampler *sampler = sparse_memory_map(sizeof(*sampler));
    if (!sampler)
        return -ENOMEM;
    sampler->intervals = intervals;
    if (intervals.live) {
        live_interval_begin(&sampler->live_interval, intervals.live);
        live_table_open(&sampler->live);
    }
    current = sampler;
    gate = GATE_OPEN;
    return 0;
}

/* Should a thread of the application leave last, only a few references are left for it to delete. */
void allocation_samples_close(void)
{
    if (current->intervals.live)
        live_table_release(&current->live);
    leave(GATE_OPEN);
}

static struct iovec text_part(const char *text)
{
    return (struct iovec){ (void *)text, strlen(text) + 1 };
}

static int32_t own_tid(void)
{
    return (int32_t)syscall(SYS_gettid);
}

static bool put_reading(struct wire_reading reading, const char *name)
{
    const struct iovec parts[] = { { &reading, sizeof(reading) }, text_part(name) };
    return !current->intervals.alloc ||
           ring_put(&current->ring, WIRE_READING, parts, sizeof(parts) / sizeof(*parts));
}

static void put_polled(const struct vm_thread *thread, int32_t tid, uint64_t allocated)
{
    put_reading((struct wire_reading){ allocated, tid, READ_AT_POLL, .is_carrier = thread->is_carrier },
                thread->name);
}

void allocation_samples_poll_threads(void)
{
    if (!current->intervals.alloc)
        return;
    uint64_t unsent = atomic_exchange(&current->unsent_bytes, 0);
    if (unsent && !put_reading((struct wire_reading){ unsent, own_tid(), READ_UNSENT }, ""))
        current->unsent_bytes += unsent;
    if (vm_poll_threads(put_polled) == 0)
        put_reading((struct wire_reading){ .tid = own_tid(), .occasion = READ_ALL_THREADS }, "");
}

static int send_loss(int fd, enum wire_type type, _Atomic uint64_t *counter)
{
    uint64_t lost = atomic_exchange(counter, 0);
    return lost ? channel_send_record(fd, type, &lost, sizeof(lost)) : 0;
}

int allocation_samples_send(int fd)
{
    struct sampler *sampler = current;
    int rc = ring_drain(&sampler->ring, channel_send, fd);
    rc = rc < 0 ? rc : send_loss(fd, WIRE_LOST, &sampler->lost);
    return rc < 0 ? rc : send_loss(fd, WIRE_LIVE_LOST, &sampler->lost_live);
}

static int send_fates(int fd, const struct wire_live *changes, size_t count)
{
    return channel_send_record(fd, WIRE_LIVE_FATES, changes, count * sizeof(*changes));
}

int allocation_samples_send_fates(int fd, bool is_last)
{
    struct sampler *sampler = current;
    if (!sampler->intervals.live)
        return 0;
    live_interval_relax(&sampler->live_interval, clock_now());
    if (live_table_watch(&sampler->live))
        sampler->clearing_end = clock_now() + CLEARING_TIME;
    uint64_t now = clock_now();
    if (!is_last && now < MAX(sampler->next_sweep, sampler->clearing_end) &&
        !live_table_is_crowded(&sampler->live))
        return 0;
    if (is_last && now < sampler->clearing_end)
        clock_sleep(sampler->clearing_end - now);
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int rc = live_table_sweep(&sampler->live, sampler->ring.tail, send_fates, fd);
    uint64_t rest = SWEEP_REST_FACTOR * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start);
    sampler->next_sweep = clock_now() + MAX(rest, SWEEP_INTERVAL);
    return rc;
}

void allocation_samples_forget_sites(void)
{
    struct sampler *sampler = current;
    for (size_t set = 0; set < 1 << SITE_SET_BITS; set++)
        for (size_t way = 0; way < SITE_WAYS; way++)
            if (atomic_load_explicit(&sampler->described[set][way], memory_order_relaxed))
                sampler->described[set][way] = UNKNOWN_SITE;
}

/* A jmethodID is an address or a count, and never goes to a second method. A native method's bci is -1. */
static uint64_t site_of(struct vm_frame frame)
{
    return frame.method_id >> 48 ? UNKNOWN_SITE : frame.method_id << 16 | (uint16_t)frame.bci;
}

/* Returns false if there is no room. A method that the JVM does not describe stays unknown to the reader. */
static bool describe(struct sampler *sampler, uint64_t site, struct vm_frame frame)
{
    struct method_text text;
    bool has_room = true;
    if (vm_describe_method(frame.method_id, true, &text) == 0) {
        struct vm_line *lines;
        int count = vm_line_table(frame.method_id, &lines);
        struct wire_site head = { site, vm_line_at(lines, count, frame.bci) };
        const struct iovec parts[] = { { &head, sizeof(head) },
                                       text_part(text.class_signature),
                                       text_part(text.name),
                                       text_part(text.source_file ? text.source_file : ""),
                                       text_part(text.signature) };
        has_room = ring_put(&sampler->ring, WIRE_SITE, parts, sizeof(parts) / sizeof(*parts));
        vm_free(lines);
    }
    vm_free_method(&text);
    return has_room;
}

/* A site is marked only after its record has its place in the ring, so no sample can come before that. */
static bool make_known(struct sampler *sampler, uint64_t site, struct vm_frame frame)
{
    _Atomic uint64_t *set = sampler->described[hash_slot(site, SITE_SET_BITS)], *free_way = NULL;
    for (size_t way = 0; way < SITE_WAYS; way++) {
        uint64_t there = set[way];
        if (there == site)
            return true;
        if (there == UNKNOWN_SITE)
            free_way = &set[way];
    }
    if (!describe(sampler, site, frame))
        return false;
    *(free_way ? free_way : &set[hash_slot(clock_now(), 8) % SITE_WAYS]) = site;
    return true;
}

static void describe_own_thread(const struct vm_allocation *event, struct vm_thread *thread,
                                struct wire_reading *reading)
{
    vm_thread_of(event, thread);
    if (!*thread->name)
        prctl(PR_GET_NAME, thread->name, 0, 0, 0);
    reading->tid = own_tid();
    reading->is_carrier = thread->is_carrier;
    reading->is_new = reading->occasion == READ_AT_START || distances_is_unannounced();
}

static bool put_sample(struct sampler *sampler, struct stack_buffer *buffer,
                       const struct vm_allocation *event, struct wire_allocation head)
{
    int depth = vm_stack_of(event, buffer->frames, ALLOCATION_FRAMES_MAX + 1);
    if (depth < 0)
        return false;
    if (head.live.id)
        live_interval_charge(&sampler->live_interval, cost_of_stack(depth));
    head.is_truncated = depth > ALLOCATION_FRAMES_MAX;
    head.depth = (uint16_t)(depth - head.is_truncated);
    for (size_t i = 0; i < head.depth; i++) {
        struct vm_frame frame = buffer->frames[i];
        buffer->sites[i] = site_of(frame);
        if (buffer->sites[i] != UNKNOWN_SITE && !make_known(sampler, buffer->sites[i], frame))
            return false;
    }
    describe_own_thread(event, &buffer->thread, &head.reading);
    head.is_virtual = buffer->thread.is_virtual;

    char *signature = vm_class_of(event);
    const struct iovec parts[] = { { &head, sizeof(head) },
                                   { buffer->sites, head.depth * sizeof(*buffer->sites) },
                                   text_part(signature ? signature : ""),
                                   text_part(buffer->thread.name) };
    bool is_put =
        signature && ring_put(&sampler->ring, WIRE_ALLOCATION, parts, sizeof(parts) / sizeof(*parts));
    vm_free(signature);
    if (is_put && head.reading.is_new && !head.is_only_live)
        distances_set_unannounced(false);
    return is_put;
}

static bool put_through_buffer(struct sampler *sampler, const struct vm_allocation *event,
                               struct wire_allocation head)
{
    for (size_t i = 0; i < STACK_BUFFERS; i++) {
        if (sampler->is_taken[i] || atomic_exchange(&sampler->is_taken[i], true))
            continue;
        bool is_put = put_sample(sampler, &sampler->buffers[i], event, head);
        sampler->is_taken[i] = false;
        return is_put;
    }
    return false;
}

/* Multiples of the golden ratio fall evenly and never repeat. The clock would not do: a sample that is passed
 * on takes longer, and so sways the next draw. */
static bool is_passed_on(uint64_t size, uint64_t distance, uint64_t interval)
{
    static _Atomic uint64_t draws;
    double share = share_passed_on(size, distance, interval);
    return share >= 1 || (double)hash_slot(++draws, 32) < share * 0x1p32;
}

static void count_loss(struct sampler *sampler, bool of_alloc, bool of_live)
{
    sampler->lost += of_alloc;
    sampler->lost_live += of_live;
}

static struct live_object *take_live(struct sampler *sampler, const struct vm_allocation *event,
                                     struct wire_allocation *head)
{
    struct live_object *object = NULL;
    int rc = live_table_take(&sampler->live, event, head->size, head->distance, sampler->live_interval.bytes,
                             &object);
    head->is_too_large = rc == -EFBIG;
    if (rc == -ENOMEM)
        count_loss(sampler, false, true);
    if (object)
        head->live = object->told;
    live_interval_charge(&sampler->live_interval, COST_OF_EVENT);
    return object;
}

void allocation_samples_take(const struct vm_allocation *event, uint64_t size)
{
    if (!enter())
        return;
    struct sampler *sampler = current;
    uint64_t allocated = vm_allocated_bytes(event);
    struct wire_allocation head = { { allocated, .occasion = READ_AT_SAMPLE },
                                    size,
                                    distances_take_sample(size, allocated, vm_is_carrier(event)) };
    head.is_only_live =
        !sampler->intervals.alloc || !is_passed_on(size, head.distance, sampler->intervals.alloc);
    struct live_object *object = sampler->intervals.live ? take_live(sampler, event, &head) : NULL;
    if (object || head.is_too_large || !head.is_only_live) {
        bool is_put = put_through_buffer(sampler, event, head);
        if (!is_put)
            count_loss(sampler, !head.is_only_live, object || head.is_too_large);
        if (object && is_put)
            live_table_publish(&sampler->live, object, sampler->ring.head);
        else if (object)
            live_table_abandon(&sampler->live, object);
    }
    leave(GATE_USER);
}

static bool put_own_reading(const struct vm_allocation *event, struct wire_reading reading)
{
    struct vm_thread thread;
    describe_own_thread(event, &thread, &reading);
    return put_reading(reading, thread.name);
}

void allocation_samples_thread_started(const struct vm_allocation *event)
{
    if (!enter())
        return;
    struct wire_reading reading = { vm_allocated_bytes(event), .occasion = READ_AT_START };
    distances_thread_started(vm_sampler_seed(event), reading.allocated);
    if (!put_own_reading(event, reading))
        distances_set_unannounced(true);
    leave(GATE_USER);
}

void allocation_samples_thread_ended(const struct vm_allocation *event)
{
    if (!enter())
        return;
    struct wire_reading reading = { vm_allocated_bytes(event), .occasion = READ_AT_END };
    if (!put_own_reading(event, reading) && distances_is_unannounced())
        current->unsent_bytes += reading.allocated;
    distances_thread_ended();
    leave(GATE_USER);
}
