#include "attach/events/pauses/breakpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/os/symbols/elf_file.h"

/* It holds some 130 collections, or 250 other safepoints. */
#define RING_SIZE ((uint64_t)64 << 10)

/* The kernel hears of the hits that were read in batches of this many. */
#define RENEWAL 256

/* With less room than this, the ring may have dropped a hit. */
#define ROOM_MIN 256

struct hit_record {
    struct perf_event_header header;
    uint64_t id, pc, time;
    uint64_t abi, registers[]; /* if any were asked for */
};

_Static_assert(UNREAD_HITS_MAX - RENEWAL > RING_SIZE / offsetof(struct hit_record, abi),
               "no breakpoint may end unnoticed");

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

static struct perf_event_attr attr_of(const struct breakpoint *breakpoint)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.config = 0;
    attr.bp_type = breakpoint->size ? HW_BREAKPOINT_W : HW_BREAKPOINT_X;
    attr.bp_addr = breakpoint->address;
    attr.bp_len = breakpoint->size ? breakpoint->size : sizeof(long);
    attr.sample_period = 1;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TIME |
                       (breakpoint->registers ? PERF_SAMPLE_REGS_USER : 0);
    attr.sample_regs_user = breakpoint->registers;
    attr.sample_id_all = 0;
    attr.exclude_hv = 1;
    return attr;
}

static int map_ring(struct ring *ring, int fd)
{
    for (uint64_t size = ring_size_within(RING_SIZE); size >= page_size(); size /= 2) {
        char *memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED)
            continue;
        *ring = (struct ring){ -1, fd, (struct perf_event_mmap_page *)memory, memory + page_size(), size };
        return 0;
    }
    return -ENOBUFS;
}

static int add(struct breakpoints *set, pid_t tid, const struct breakpoint *breakpoint)
{
    struct perf_event_attr attr = attr_of(breakpoint);
    int fd = perf_event_open(&attr, tid, -1);
    if (fd < 0)
        return fd;
    size_t index = set->count++;
    set->each[index].breakpoint = *breakpoint;
    set->each[index].fd = fd;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &set->each[index].id) < 0)
        return -errno;
    if (set->only_counts)
        return 0;
    if (index == 0)
        return map_ring(&set->ring, fd);
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, set->ring.fd) < 0 ? -errno : 0;
}

/* An aarch64 kernel single-steps the thread over each hit, and guesses which watchpoint a nearby access has
 * hit. That is more than we do to a JVM, and a false hit would give a wrong pause. */
int breakpoints_open(struct breakpoints *set, pid_t tid, const struct breakpoint *wanted, size_t count)
{
    int rc = elf_own_header()->e_machine == EM_X86_64 ? 0 : -ENOTSUP;
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = add(set, tid, &wanted[i]);
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = ioctl(set->each[i].fd, PERF_EVENT_IOC_REFRESH, UNREAD_HITS_MAX) < 0 ? -errno : 0;
    if (rc < 0)
        breakpoints_close(set);
    return rc;
}

void breakpoints_close(struct breakpoints *set)
{
    if (set->ring.control)
        munmap(set->ring.control, page_size() + set->ring.size);
    for (size_t i = 0; i < set->count; i++)
        close(set->each[i].fd);
    *set = (struct breakpoints){ 0 };
}

void breakpoints_turn_off(struct breakpoints *set)
{
    for (size_t i = 0; !set->is_off && i < set->count; i++)
        ioctl(set->each[i].fd, PERF_EVENT_IOC_DISABLE, 0);
    set->is_off = true;
}

uint64_t breakpoints_count(const struct breakpoints *set, size_t index)
{
    uint64_t count;
    return read(set->each[index].fd, &count, sizeof(count)) == sizeof(count) ? count : UINT64_MAX;
}

bool breakpoints_have_hits(const struct breakpoints *set)
{
    return set->ring.control &&
           __atomic_load_n(&set->ring.control->data_head, __ATOMIC_ACQUIRE) != set->ring.tail;
}

/* The index of the breakpoint that was hit; set->count for any other record. */
static size_t index_of(const struct breakpoints *set, const struct hit_record *record)
{
    size_t index = record->header.type == PERF_RECORD_SAMPLE ? 0 : set->count;
    while (index < set->count && record->id != set->each[index].id)
        index++;
    return index;
}

static struct hit parse(const struct breakpoint *breakpoint, const struct hit_record *record)
{
    struct hit hit = { breakpoint->kind, record->time, record->pc };
    for (unsigned number = 0, at = 0; number < HIT_REGISTER_COUNT; number++)
        if ((breakpoint->registers >> number & 1) && record->abi != PERF_SAMPLE_REGS_ABI_NONE)
            hit.registers[number] = record->registers[at++];
    return hit;
}

static void renew(struct breakpoints *set, size_t index)
{
    if (set->is_off || ++set->each[index].hits_read < RENEWAL)
        return;
    set->each[index].hits_read = 0;
    if (ioctl(set->each[index].fd, PERF_EVENT_IOC_REFRESH, RENEWAL) < 0)
        breakpoints_turn_off(set);
}

bool breakpoints_next(struct breakpoints *set, uint64_t until, struct hit *hit)
{
    static uint64_t joined[RING_RECORD_WORDS];
    if (!breakpoints_have_hits(set))
        return false;
    const struct hit_record *record = (const void *)ring_record(&set->ring, set->ring.tail, joined);
    size_t index = index_of(set, record);
    uint64_t used = __atomic_load_n(&set->ring.control->data_head, __ATOMIC_ACQUIRE) - set->ring.tail;
    if (index == set->count || used + ROOM_MIN > set->ring.size)
        breakpoints_turn_off(set);
    *hit = index < set->count ? parse(&set->each[index].breakpoint, record) : (struct hit){ HITS_LOST };
    if (hit->time > until)
        return false;
    if (index < set->count)
        renew(set, index);
    set->ring.tail += record->header.size;
    __atomic_store_n(&set->ring.control->data_tail, set->ring.tail, __ATOMIC_RELEASE);
    return true;
}
