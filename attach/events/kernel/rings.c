#include "attach/events/kernel/rings.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"

#define CACHE_LINE 64
#define PREFETCH_SIZE 512
#define WATERMARK_MAX ((uint64_t)8 << 20)

int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    long fd = syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

struct perf_event_attr perf_dummy_attr(void)
{
    return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
                                     .size = PERF_ATTR_SIZE_VER5,
                                     .config = PERF_COUNT_SW_DUMMY,
                                     .sample_type = RING_SAMPLE_FIELDS,
                                     .disabled = 1,
                                     .exclude_kernel = 1,
                                     .sample_id_all = 1,
                                     .use_clockid = 1,
                                     .clockid = CLOCK_MONOTONIC };
}

int *online_cpus(void)
{
    int *cpus = NULL;
    char *list;
    if (files_read(open("/sys/devices/system/cpu/online", O_RDONLY | O_CLOEXEC), SIZE_MAX, &list, NULL) < 0)
        list = must_format("0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
    for (char *at = list; *at >= '0' && *at <= '9'; at += *at == ',') {
        long first = strtol(at, &at, 10), last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        for (long cpu = first; cpu <= last; cpu++)
            arrput(cpus, (int)cpu);
    }
    free(list);
    return cpus;
}

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t ring_size_within(uint64_t limit)
{
    uint64_t size = page_size();
    while (2 * size <= limit)
        size *= 2;
    return size;
}

/* The ring belongs to an event on this process, so that it outlives whichever threads write to it. */
static int add_ring(struct rings *rings, int cpu, uint64_t size)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(size / 4 < WATERMARK_MAX ? size / 4 : WATERMARK_MAX);
    int fd = perf_event_open(&attr, 0, cpu);
    if (fd < 0)
        return fd;
    /* Writable, or the kernel would write over what we have yet to read. */
    char *memory = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        close(fd);
        return -ENOBUFS;
    }
    arrput(rings->each,
           ((struct ring){ cpu, fd, (struct perf_event_mmap_page *)memory, memory + page_size(), size }));
    return 0;
}

/* What may be locked depends on a capability, two limits and what else this user has locked, so it is tried.
 */
int rings_open(struct rings *rings, uint64_t least, uint64_t wanted)
{
    int *cpus = online_cpus(), rc = -ENOBUFS;
    *rings = (struct rings){ .least = least > page_size() ? least : page_size() };
    for (uint64_t size = ring_size_within(wanted); rc == -ENOBUFS && size >= rings->least; size /= 2) {
        rings_close(rings);
        rings->size = size;
        rc = 0;
        for (size_t i = 0; rc == 0 && i < arrlenu(cpus); i++)
            rc = add_ring(rings, cpus[i], size);
    }
    arrfree(cpus);
    return rc;
}

void rings_close(struct rings *rings)
{
    for (size_t i = 0; i < arrlenu(rings->each); i++) {
        munmap(rings->each[i].control, page_size() + rings->each[i].size);
        close(rings->each[i].fd);
    }
    arrfree(rings->each);
}

bool rings_have_cpu(const struct rings *rings, int cpu)
{
    for (size_t i = 0; i < arrlenu(rings->each); i++)
        if (rings->each[i].cpu == cpu)
            return true;
    return false;
}

int rings_add(struct rings *rings, int cpu)
{
    uint64_t share = ring_size_within(RING_MEMORY_MAX / (uint64_t)sysconf(_SC_NPROCESSORS_CONF));
    int rc = -ENOBUFS;
    for (uint64_t size = share < rings->size ? share : rings->size; rc == -ENOBUFS && size >= rings->least;
         size /= 2)
        rc = add_ring(rings, cpu, size);
    return rc;
}

/* Records are aligned to 8, so no word of one wraps around. */
static const void *ring_at(const struct ring *ring, uint64_t offset)
{
    return ring->data + ((ring->tail + offset) & (ring->size - 1));
}

static void look_ahead(const struct rings *rings, struct ring *ring)
{
    ring->next_time = UINT64_MAX;
    if (ring->tail == ring->head)
        return;
    const struct perf_event_header *record = ring_at(ring, 0);
    uint64_t offset = record->type == PERF_RECORD_SAMPLE
                          ? offsetof(struct ring_sample, time)
                          : record->size - (1 + rings->has_cpu_field) * sizeof(uint64_t);
    ring->next_time = *(const uint64_t *)ring_at(ring, offset);
}

const struct perf_event_header *ring_record(const struct ring *ring, uint64_t position, uint64_t *joined)
{
    const struct perf_event_header *record = (const void *)(ring->data + (position & (ring->size - 1)));
    size_t before_end = (size_t)(ring->data + ring->size - (const char *)record);
    if (record->size <= before_end)
        return record;
    memcpy(mempcpy(joined, record, before_end), ring->data, record->size - before_end);
    return (const struct perf_event_header *)joined;
}

/* Another CPU wrote it, and a sample's parts lie pages apart: its head with the top of the stack, and its
 * end. The samples in a ring all have about one size. */
static void prefetch_next(const struct ring *ring, uint64_t size)
{
    if (ring->head - ring->tail < 2 * size)
        return;
    for (uint64_t offset = 0; offset < PREFETCH_SIZE && offset < size; offset += CACHE_LINE)
        __builtin_prefetch(ring_at(ring, size + offset));
    __builtin_prefetch(ring_at(ring, 2 * size - sizeof(uint64_t)));
}

static struct ring *earliest(const struct rings *rings)
{
    struct ring *found = rings->each;
    for (struct ring *ring = found + 1, *end = found + arrlen(rings->each); ring < end; ring++)
        if (ring->next_time < found->next_time)
            found = ring;
    return found;
}

void rings_drain(struct rings *rings, uint64_t until, ring_record_handler *take, void *context)
{
    static uint64_t joined[RING_RECORD_WORDS];
    for (size_t i = 0; i < arrlenu(rings->each); i++) {
        rings->each[i].head = __atomic_load_n(&rings->each[i].control->data_head, __ATOMIC_ACQUIRE);
        look_ahead(rings, &rings->each[i]);
    }
    while (rings->each) {
        struct ring *ring = earliest(rings);
        if (ring->tail == ring->head || ring->next_time > until)
            return;
        const struct perf_event_header *record = ring_record(ring, ring->tail, joined);
        prefetch_next(ring, record->size);
        take(context, record);
        ring->tail += record->size;
        __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
        look_ahead(rings, ring);
    }
}
