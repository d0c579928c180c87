/* The fields of the JDK's own objects that lead to virtual threads. A field is read only from an object of
 * the class that has it, so a stray reference gives nothing. */
#pragma once

#include "attach/hotspot/threads/java_threads.h"

enum jdk_field {
    THREAD_SCOPES,
    THREAD_BLOCKER,
    THREAD_NAME,
    THREAD_CONTAINER,
    VIRTUAL_STATE,
    VIRTUAL_CARRIER,
    VIRTUAL_CONTINUATION,
    VIRTUAL_WAITER,
    CARRIER_POOL,
    POOL_PARALLELISM,
    CONTINUATION_TAIL,
    CHUNK_PARENT,
    CHUNK_SIZE,
    CHUNK_SP,
    CHUNK_BOTTOM,
    CHUNK_ARGUMENTS,
    CHUNK_FLAGS,
    CHUNK_LOCK_COUNT,
    STRING_VALUE,
    REFERENCE_TARGET,
    SCOPE_PREVIOUS,
    SCOPE_OWNER,
    EXECUTOR_KEY,
    POOL_KEY,
    FLOCK_KEY,
    EXECUTOR_THREADS,
    POOL_THREADS,
    CONTAINER_FLOCK,
    FLOCK_THREADS,
    SET_MAP,
    MAP_TABLE,
    MAP_COUNT,
    MAP_CELLS,
    MAP_CELL_VALUE,
    NODE_HASH,
    NODE_KEY,
    NODE_NEXT,
    NODE_NEXT_TABLE,
    NODE_FIRST,
    ADDER_COUNT,
    ADDER_CELLS,
    ADDER_CELL_VALUE,
    JDK_FIELD_COUNT
};

/* The offsets that have been looked up. Set the first member, and leave the rest zero. */
struct jdk_fields {
    const struct java_threads *threads;
    struct jdk_class *classes;
    struct {
        uint64_t class;
        int64_t offset;
    } last[JDK_FIELD_COUNT];
};

/* Of a Klass*; VM_MISSING if it has no such field. */
int64_t jdk_fields_offset(struct jdk_fields *fields, uint64_t class, enum jdk_field field);
void jdk_fields_free(struct jdk_fields *fields);

struct jdk_objects {
    const struct java_heap *heap; /* the live one, or a snapshot's */
    struct jdk_fields *fields;
};

/* Each accepts 0 for the object, and gives 0 if it has no such field. */
bool jdk_has(const struct jdk_objects *objects, uint64_t object, enum jdk_field field);
uint64_t jdk_number(const struct jdk_objects *objects, uint64_t object, enum jdk_field field); /* unsigned */
uint64_t jdk_follow(const struct jdk_objects *objects, uint64_t object, enum jdk_field field);

struct jdk_array {
    uint64_t elements; /* the address of the first */
    uint32_t length;   /* 0 if it is no array of references */
};

struct jdk_array jdk_array_of(const struct jdk_objects *objects, uint64_t array);
uint64_t jdk_array_get(const struct jdk_objects *objects, struct jdk_array array, uint32_t index);

/* The sum of a LongAdder, or the size of a ConcurrentHashMap: base is ADDER_COUNT or MAP_COUNT. */
int64_t jdk_striped_sum(const struct jdk_objects *objects, uint64_t object, enum jdk_field base);
