/* What a perf.data says besides its records: the events, and the optional sections called features. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_FEATURE_COUNT 256

/* Records that perf itself adds to the kernel's. */
enum {
    PERF_RECORD_ATTR = 64,
    PERF_RECORD_TRACING_DATA = 66,
    PERF_RECORD_BUILD_ID = 67,
    PERF_RECORD_FINISHED_ROUND = 68,
    PERF_RECORD_AUXTRACE = 71,
    PERF_RECORD_FEATURE = 80,
    PERF_RECORD_COMPRESSED = 81,
    PERF_RECORD_COMPRESSED2 = 83,
    PERF_RECORD_FINISHED_INIT = 82,
};

enum {
    PERF_FEATURE_TRACING_DATA = 1,
    PERF_FEATURE_BUILD_ID = 2,
    PERF_FEATURE_HOST = 3,
    PERF_FEATURE_KERNEL_RELEASE = 4,
    PERF_FEATURE_MACHINE = 6,
    PERF_FEATURE_CPU_COUNT = 7,
    PERF_FEATURE_EVENTS = 12,
    PERF_FEATURE_SAMPLE_TIMES = 21,
    PERF_FEATURE_COMPRESSED = 27,
    PERF_FEATURE_CLOCK_REFERENCE = 29,
};

struct perf_section {
    uint64_t offset, size;
};

struct perf_file_head {
    char magic[8];
    uint64_t size, attr_size;
    struct perf_section attrs, data, unused;
    uint64_t features[PERF_FEATURE_COUNT / 64];
};
_Static_assert(sizeof(struct perf_file_head) == 104, "perf reads 104 bytes");

/* perf's attr may be longer than that of the kernel headers here. */
struct perf_event {
    union {
        struct perf_event_attr attr;
        char attr_bytes[512];
    };
    uint64_t *ids; /* an stb array */
};

struct perf_header {
    struct perf_event *events; /* an stb array */
    struct {
        uint64_t key;
        size_t value;
    } * event_by_id;
    char *features[PERF_FEATURE_COUNT]; /* stb arrays */
};

/* bytes holds an attr, which gives its own size; ids follow it unless they are given apart. */
bool perf_header_add_event(struct perf_header *header, const char *bytes, size_t size, const char *ids,
                           size_t ids_size);
void perf_header_append_feature(struct perf_header *header, uint64_t feature, const void *bytes, size_t size);

/* In perf's stream these come as records. Returns true if record was one, and has been taken in. */
bool perf_header_absorb(struct perf_header *header, const struct perf_event_header *record);

/* Makes it describe its samples once their stack copies have become call chains. */
void perf_event_drop_stack_copy(struct perf_event *event);

void perf_header_free(struct perf_header *header);
