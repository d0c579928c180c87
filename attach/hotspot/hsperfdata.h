/* Reads the counters that HotSpot publishes in /tmp/hsperfdata_USER/PID. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "attach/hotspot/vm_layout.h"

/* The largest PerfDataMemorySize that HotSpot accepts. */
#define HSPERFDATA_MAX ((size_t)2 << 20)

struct hsperfdata {
    char *bytes; /* NULL if the JVM has none */
    size_t size;
};

/* Copies them from the JVM's memory, where they lie even under -XX:+PerfDisableSharedMem. Returns their
 * address there, or 0 and an empty copy. The caller frees its bytes. */
uint64_t hsperfdata_copy(struct hsperfdata *copy, const struct jvm_memory *memory,
                         const struct vm_layout *layout);

/* NULL if it is missing or damaged. Points into data. */
const char *hsperfdata_text(const struct hsperfdata *data, const char *name);

/* 0 if it is missing or damaged. */
int64_t hsperfdata_number(const struct hsperfdata *data, const char *name);

/* Where that number lies in data; 0 if it is missing or damaged. */
size_t hsperfdata_number_offset(const struct hsperfdata *data, const char *name);
