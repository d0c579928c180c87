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

/* NULL if it is missing or damaged. Points into data. */
const char *hsperfdata_text(const struct hsperfdata *data, const char *name);

/* 0 if it is missing or damaged. */
int64_t hsperfdata_number(const struct hsperfdata *data, const char *name);

/* Where that number lies in data; 0 if it is missing or damaged. */
size_t hsperfdata_number_offset(const struct hsperfdata *data, const char *name);

/* The counters in a JVM's own memory, where they lie even under -XX:+PerfDisableSharedMem. */
struct live_counters {
    uint64_t start;
    struct hsperfdata copy; /* as they were then, or empty; the caller frees its bytes */
};

struct live_counters live_counters_read(const struct jvm_memory *memory, const struct vm_layout *layout);

/* Where a counter lies in the JVM's memory; 0 if it is missing or damaged. */
uint64_t live_counters_number(const struct live_counters *counters, const char *name);
uint64_t live_counters_text(const struct live_counters *counters, const char *name);
