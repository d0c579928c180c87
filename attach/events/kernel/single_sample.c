#include "attach/events/kernel/single_sample.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/events/kernel/ring_events.h"

#define PERIOD_NANOSECONDS 20000
#define RING_SIZE ((size_t)128 << 10)

static size_t control_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

void single_sampler_init(struct single_sampler *sampler, bool without_kernel)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.sample_period = PERIOD_NANOSECONDS;
    attr.exclude_kernel = 0;
    attr = ring_events_with_stacks(
        attr, &(struct sampling){ .stacks = STACKS_COPY, .stack_size = STACK_COPY_MAX }, without_kernel);
    *sampler = (struct single_sampler){ 0 };
    perf_header_add_event(&sampler->header, (const char *)&attr, attr.size, NULL, 0);
}

void single_sampler_free(struct single_sampler *sampler)
{
    perf_header_free(&sampler->header);
}

int single_sample_open(struct single_sample *single, const struct single_sampler *sampler, pid_t tid)
{
    int fd = perf_event_open(&sampler->header.events[0].attr, tid, -1);
    if (fd < 0)
        return fd;
    char *ring = mmap(NULL, control_size() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        close(fd);
        return -ENOBUFS;
    }
    *single = (struct single_sample){ fd, ring };
    /* The kernel turns the event off after this many samples, so the thread is interrupted once. */
    if (ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) == 0)
        return 0;
    int rc = -errno;
    single_sample_close(single);
    return rc;
}

bool single_sample_read(const struct single_sample *single, struct single_sampler *sampler,
                        struct perf_sample *sample)
{
    if (!single->ring)
        return false;
    uint64_t head =
        __atomic_load_n(&((struct perf_event_mmap_page *)single->ring)->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = 0; at < head;) {
        const struct perf_event_header *record =
            (const struct perf_event_header *)(single->ring + control_size() + at);
        if (perf_parse_sample(&sampler->header, record, sample))
            return true;
        at += record->size;
    }
    return false;
}

void single_sample_close(struct single_sample *single)
{
    if (!single->ring)
        return;
    munmap(single->ring, control_size() + RING_SIZE);
    close(single->fd);
    single->ring = NULL;
}
