#include "attach/hotspot/virtual/jdk_objects.h"

#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"

#define ANCESTORS_MAX 8
#define CELLS_MAX 4096
#define REFERENCE_ARRAY_TAG 0x80 /* the top byte of Klass::_layout_helper */

#define VM "jdk/internal/vm/"
#define MAP "java/util/concurrent/ConcurrentHashMap"
#define STRIPED "java/util/concurrent/atomic/Striped64"

static const struct {
    const char *class, *name;
    size_t size; /* 0 for a reference */
} declared[JDK_FIELD_COUNT] = {
    [THREAD_SCOPES] = { "java/lang/Thread", "headStackableScopes" },
    [THREAD_BLOCKER] = { "java/lang/Thread", "parkBlocker" },
    [THREAD_NAME] = { "java/lang/Thread", "name" },
    [THREAD_CONTAINER] = { "java/lang/Thread", "container" },
    [VIRTUAL_STATE] = { VIRTUAL_THREAD_CLASS, "state", 4 },
    [VIRTUAL_CARRIER] = { VIRTUAL_THREAD_CLASS, "carrierThread" },
    [VIRTUAL_CONTINUATION] = { VIRTUAL_THREAD_CLASS, "cont" },
    [VIRTUAL_WAITER] = { VIRTUAL_THREAD_CLASS, "objectWaiter", 8 },
    [CARRIER_POOL] = { "java/util/concurrent/ForkJoinWorkerThread", "pool" },
    [POOL_PARALLELISM] = { "java/util/concurrent/ForkJoinPool", "parallelism", 4 },
    [CONTINUATION_TAIL] = { VM "Continuation", "tail" },
    [CHUNK_PARENT] = { VM "StackChunk", "parent" },
    [CHUNK_SIZE] = { VM "StackChunk", "size", 4 },
    [CHUNK_SP] = { VM "StackChunk", "sp", 4 },
    [CHUNK_BOTTOM] = { VM "StackChunk", "bottom", 4 },
    [CHUNK_ARGUMENTS] = { VM "StackChunk", "argsize", 4 },
    [CHUNK_FLAGS] = { VM "StackChunk", "flags", 1 },
    [CHUNK_LOCK_COUNT] = { VM "StackChunk", "lockStackSize", 1 },
    [STRING_VALUE] = { "java/lang/String", "value" },
    [REFERENCE_TARGET] = { "java/lang/ref/Reference", "referent" },
    [SCOPE_PREVIOUS] = { VM "StackableScope", "previous" },
    [SCOPE_OWNER] = { VM "StackableScope", "owner" },
    [EXECUTOR_KEY] = { "java/util/concurrent/ThreadPerTaskExecutor", "key" },
    [POOL_KEY] = { VM "SharedThreadContainer", "key" },
    [FLOCK_KEY] = { "jdk/internal/misc/ThreadFlock$ThreadContainerImpl", "key" },
    [EXECUTOR_THREADS] = { "java/util/concurrent/ThreadPerTaskExecutor", "threads" },
    [POOL_THREADS] = { VM "SharedThreadContainer", "virtualThreads" },
    [CONTAINER_FLOCK] = { "jdk/internal/misc/ThreadFlock$ThreadContainerImpl", "flock" },
    [FLOCK_THREADS] = { "jdk/internal/misc/ThreadFlock", "threads" },
    [SET_MAP] = { MAP "$CollectionView", "map" },
    [MAP_TABLE] = { MAP, "table" },
    [MAP_COUNT] = { MAP, "baseCount", 8 },
    [MAP_CELLS] = { MAP, "counterCells" },
    [MAP_CELL_VALUE] = { MAP "$CounterCell", "value", 8 },
    [NODE_HASH] = { MAP "$Node", "hash", 4 },
    [NODE_KEY] = { MAP "$Node", "key" },
    [NODE_NEXT] = { MAP "$Node", "next" },
    [NODE_NEXT_TABLE] = { MAP "$ForwardingNode", "nextTable" },
    [NODE_FIRST] = { MAP "$TreeBin", "first" },
    [ADDER_COUNT] = { STRIPED, "base", 8 },
    [ADDER_CELLS] = { STRIPED, "cells" },
    [ADDER_CELL_VALUE] = { STRIPED "$Cell", "value", 8 },
};

struct jdk_class {
    uint64_t key;                     /* the Klass* */
    int64_t offsets[JDK_FIELD_COUNT]; /* 0 until it has been looked for */
};

static const char *name_of(const struct jdk_fields *fields, uint64_t class)
{
    return java_classes_name(fields->threads->memory, &fields->threads->layout, class);
}

static int64_t look_up(const struct jdk_fields *fields, uint64_t class, enum jdk_field field)
{
    const struct java_threads *threads = fields->threads;
    for (int i = 0; class && i < ANCESTORS_MAX; i++) {
        if (strcmp(name_of(fields, class), declared[field].class) == 0)
            return java_classes_field(threads->memory, &threads->layout, class, declared[field].name);
        class = jvm_read_number(threads->memory, class, threads->layout.class_super, 8);
    }
    return VM_MISSING;
}

/* Only the JDK's classes are kept, as those are never unloaded. */
int64_t jdk_fields_offset(struct jdk_fields *fields, uint64_t class, enum jdk_field field)
{
    if (!class)
        return VM_MISSING;
    if (fields->last[field].class == class)
        return fields->last[field].offset;
    if (hmgeti(fields->classes, class) < 0) {
        const char *name = name_of(fields, class);
        if (strncmp(name, "java/", strlen("java/")) != 0 &&
            strncmp(name, "jdk/internal/", strlen("jdk/internal/")) != 0)
            return VM_MISSING;
        hmputs(fields->classes, (struct jdk_class){ class });
    }
    int64_t *offset = &hmgetp(fields->classes, class)->offsets[field];
    if (!*offset)
        *offset = look_up(fields, class, field);
    fields->last[field].class = class;
    return fields->last[field].offset = *offset;
}

void jdk_fields_free(struct jdk_fields *fields)
{
    hmfree(fields->classes);
}

static int64_t offset_in(const struct jdk_objects *objects, uint64_t object, enum jdk_field field)
{
    return jdk_fields_offset(objects->fields, java_heap_class_of(objects->heap, object), field);
}

bool jdk_has(const struct jdk_objects *objects, uint64_t object, enum jdk_field field)
{
    return offset_in(objects, object, field) != VM_MISSING;
}

uint64_t jdk_number(const struct jdk_objects *objects, uint64_t object, enum jdk_field field)
{
    int64_t offset = offset_in(objects, object, field);
    size_t size = declared[field].size ? declared[field].size : java_heap_reference_size(objects->heap);
    return offset == VM_MISSING ? 0 : jvm_read_number(objects->heap->memory, object, offset, size);
}

uint64_t jdk_follow(const struct jdk_objects *objects, uint64_t object, enum jdk_field field)
{
    return java_heap_decode(objects->heap, jdk_number(objects, object, field));
}

struct jdk_array jdk_array_of(const struct jdk_objects *objects, uint64_t array)
{
    const struct java_heap *heap = objects->heap;
    uint64_t class = java_heap_class_of(heap, array),
             form = class ? jvm_read_number(heap->memory, class, heap->layout->class_layout, 4) : 0;
    if (form >> 24 != REFERENCE_ARRAY_TAG)
        return (struct jdk_array){ 0 };
    return (struct jdk_array){ array + (uint8_t)(form >> 16), java_heap_array_length(heap, array) };
}

uint64_t jdk_array_get(const struct jdk_objects *objects, struct jdk_array array, uint32_t index)
{
    return java_heap_field(objects->heap, array.elements,
                           (int64_t)(index * java_heap_reference_size(objects->heap)));
}

int64_t jdk_striped_sum(const struct jdk_objects *objects, uint64_t object, enum jdk_field base)
{
    bool is_map = base == MAP_COUNT;
    struct jdk_array cells =
        jdk_array_of(objects, jdk_follow(objects, object, is_map ? MAP_CELLS : ADDER_CELLS));
    uint64_t sum = jdk_number(objects, object, base);
    for (uint32_t i = 0; i < cells.length && i < CELLS_MAX; i++)
        sum +=
            jdk_number(objects, jdk_array_get(objects, cells, i), is_map ? MAP_CELL_VALUE : ADDER_CELL_VALUE);
    return (int64_t)sum;
}
