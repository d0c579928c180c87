/* The types that our JFR files declare. Those of the JDK have its names and labels, by which readers know
 * them. perf-java(1) describes the events. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* These are the ids in the file. */
enum jfr_type_id {
    JFR_METADATA,
    JFR_CHECKPOINT,

    JFR_BOOLEAN,
    JFR_SHORT,
    JFR_INT,
    JFR_LONG,
    JFR_FLOAT,
    JFR_STRING,
    JFR_STACK_FRAME,

    /* A value of these is an id in the type's constant pool, and 0 is null. */
    JFR_FIRST_POOL,
    JFR_SYMBOL = JFR_FIRST_POOL,
    JFR_THREAD_GROUP,
    JFR_THREAD,
    JFR_THREAD_STATE,
    JFR_CLASS_LOADER,
    JFR_PACKAGE,
    JFR_CLASS,
    JFR_METHOD,
    JFR_FRAME_TYPE,
    JFR_STACK_TRACE,

    JFR_FIRST_ANNOTATION,
    JFR_LABEL = JFR_FIRST_ANNOTATION,
    JFR_CATEGORY,
    JFR_CONTENT_TYPE,
    JFR_TIMESTAMP,
    JFR_TIMESPAN,
    JFR_DATA_AMOUNT,
    JFR_MEMORY_ADDRESS,

    JFR_FIRST_EVENT,
    JFR_EXECUTION_SAMPLE = JFR_FIRST_EVENT,
    JFR_ALLOCATION_SAMPLE,
    JFR_MONITOR_ENTER,
    JFR_MONITOR_WAIT,
    JFR_THREAD_PARK,
    JFR_THREAD_SLEEP,
    JFR_SAFEPOINT_BEGIN,
    JFR_SAFEPOINT_SYNCHRONIZATION,
    JFR_SAFEPOINT_END,
    JFR_VM_OPERATION,
    JFR_COLLECTION,
    JFR_COLLECTION_PAUSE,
    JFR_YOUNG_COLLECTION,
    JFR_OLD_COLLECTION,
    JFR_HEAP_SUMMARY,
    JFR_HEAP_USAGE,
    JFR_RESIDENT_SIZE,
    JFR_JVM_INFORMATION,
    JFR_ACTIVE_SETTING,

    JFR_WALL_SAMPLE,
    JFR_LOCK_SAMPLE,
    JFR_LIVE_SAMPLE,
    JFR_NATIVE_MEMORY_SAMPLE,
    JFR_PERF_SAMPLE,
    JFR_PAUSE,
    JFR_GAUGES,
    JFR_POOL_ALLOCATION,
    JFR_RECORDING,
    JFR_CAVEAT,
    JFR_TYPE_COUNT
};

/* A tick is a nanosecond of the samples' clock. */
enum jfr_unit {
    JFR_NO_UNIT,
    JFR_AT_TICKS,
    JFR_AT_EPOCH_MILLISECONDS,
    JFR_TICKS,
    JFR_MILLISECONDS,
    JFR_BYTES,
    JFR_ADDRESS
};

/* Readers show these as N/A. */
#define JFR_UNKNOWN_LONG ((uint64_t)INT64_MIN)
#define JFR_UNKNOWN_INT ((uint32_t)INT32_MIN)

struct jfr_field {
    const char *name, *label;
    enum jfr_type_id type;
    enum jfr_unit unit;
    bool is_array;
};

#define JFR_CATEGORY_DEPTH 3
#define JFR_FIELDS_MAX 16

struct jfr_type {
    const char *name, *label;
    const char *category[JFR_CATEGORY_DEPTH];
    struct jfr_field fields[JFR_FIELDS_MAX]; /* up to the first without a name */
};

extern const struct jfr_type jfr_types[JFR_TYPE_COUNT];

static inline bool jfr_type_has_pool(enum jfr_type_id type)
{
    return type >= JFR_FIRST_POOL && type < JFR_FIRST_ANNOTATION;
}
