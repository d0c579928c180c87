/* The kernel's buffers of records, one for each CPU, read where they lie. */
#pragma once

#include <sys/types.h>

#include "attach/base/error.h"
#include "attach/perf/header.h"

/* The most that the rings of a recording take together at its start. CPUs that are added get as much again.
 */
#define RING_MEMORY_MAX ((uint64_t)256 << 20)

/* An event that writes to a ring has these fields before any other, sample_id_all, and CLOCK_MONOTONIC. */
#define RING_SAMPLE_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct ring_sample {
    struct perf_event_header header;
    uint64_t ip;
    pid_t pid, tid;
    uint64_t time;
};

struct ring {
    int cpu;
    int fd; /* readable each time that another quarter has filled, or 8 MiB */
    struct perf_event_mmap_page *control;
    const char *data;
    uint64_t size;
    uint64_t head, tail;
    uint64_t next_time; /* of the record at tail; UINT64_MAX if there is none */
};

struct rings {
    struct ring *each;  /* an stb array */
    uint64_t size;      /* of each that rings_open made */
    uint64_t least;     /* the smallest size that is of use */
    bool has_cpu_field; /* after the time, at the end of records that are no samples */
};

/* Returns a descriptor or a negative errno. */
int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu);

/* An event that counts nothing, but can own a ring or report on threads and mappings. It starts disabled. */
struct perf_event_attr perf_dummy_attr(void);

/* An stb array of their numbers. */
int *online_cpus(void);

/* The largest size that is a power of two and no more than limit, but at least a page. */
uint64_t ring_size_within(uint64_t limit);

/* Each gets the most, from least to wanted, that we may lock. -ENOBUFS if not even least; other codes are
 * those of perf_event_open. Call rings_close in any case. */
int rings_open(struct rings *rings, uint64_t least, uint64_t wanted);
void rings_close(struct rings *rings);

bool rings_have_cpu(const struct rings *rings, int cpu);

/* Appends a ring for a CPU that was not online at rings_open, and fails as that does. */
int rings_add(struct rings *rings, int cpu);

/* The record at this position. One that wraps around is put together in joined, of RING_RECORD_WORDS. */
#define RING_RECORD_WORDS ((UINT16_MAX + 1) / sizeof(uint64_t))
const struct perf_event_header *ring_record(const struct ring *ring, uint64_t position, uint64_t *joined);

/* Passes on the records up to this time, in order of time. They are read-only, and last for the call. */
typedef void ring_record_handler(void *context, const struct perf_event_header *record);
void rings_drain(struct rings *rings, uint64_t until, ring_record_handler *take, void *context);
