#include "attach/footprint/direct_buffers.h"

#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"

#define CLASSES_MAX 500000
#define ATTEMPTS 200
#define ATTEMPT_INTERVAL_US 5000

uint64_t *list_base_classes(struct jvm *jvm, const struct java_threads *threads)
{
    int64_t first = vm_field(jvm->structs, "Klass::_subklass"),
            next = vm_field(jvm->structs, "Klass::_next_sibling");
    uint64_t object = jvm_read_number(jvm->memory, threads->thread_class, threads->layout.class_super, 8),
             *classes = NULL;
    if (first == VM_MISSING || next == VM_MISSING)
        return NULL;
    for (uint64_t class = jvm_read_number(jvm->memory, object, first, 8);
         class && arrlen(classes) < CLASSES_MAX; class = jvm_read_number(jvm->memory, class, next, 8))
        arrput(classes, class);
    return classes;
}

struct bits {
    const struct java_threads *threads;
    uint64_t class;
};

static bool is_named(const struct java_threads *threads, uint64_t class, const char *name)
{
    return strcmp(java_classes_name(threads->memory, &threads->layout, class), name) == 0;
}

/* The address of the value of a static AtomicLong, or 0. JDK 8 has no handle for a class's mirror. */
static uint64_t find_total(const struct bits *bits, const char *name, const char *older_name)
{
    const struct java_threads *threads = bits->threads;
    const struct thread_layout *layout = &threads->layout;
    int64_t field = java_classes_static_field(threads->memory, layout, bits->class, name);
    if (field == VM_MISSING)
        field = java_classes_static_field(threads->memory, layout, bits->class, older_name);
    uint64_t mirror = layout->vm.heap_address == VM_MISSING
                          ? java_heap_mirror(&threads->heap, bits->class)
                          : java_heap_root(&threads->heap, bits->class + (uint64_t)layout->class_mirror),
             total = java_heap_field(&threads->heap, mirror, field),
             class = java_heap_class_of(&threads->heap, total);
    if (!class || !is_named(threads, class, "java/util/concurrent/atomic/AtomicLong"))
        return 0;
    field = java_classes_field(threads->memory, layout, class, "value");
    return field == VM_MISSING ? 0 : total + (uint64_t)field;
}

static bool read_totals(void *context, void *result)
{
    const struct bits *bits = context;
    struct direct_buffers *buffers = result;
    uint64_t bytes = find_total(bits, "RESERVED_MEMORY", "reservedMemory"),
             count = find_total(bits, "COUNT", "count");
    return buffers->is_known = bytes && count && jvm_read(bits->threads->memory, bytes, &buffers->bytes, 8) &&
                               jvm_read(bits->threads->memory, count, &buffers->count, 8) &&
                               (buffers->bytes | buffers->count) <= INT64_MAX;
}

/* Until the class has been initialised there are no such buffers. The oldest classes come last. */
struct direct_buffers direct_buffers_read(const struct java_threads *threads, const uint64_t *classes)
{
    const struct thread_layout *layout = &threads->layout;
    struct bits bits = { threads };
    for (size_t i = arrlenu(classes); i-- > 0 && !bits.class;)
        if (is_named(threads, classes[i], "java/nio/Bits"))
            bits.class = classes[i];
    if (!bits.class ||
        (int64_t)jvm_read_number(threads->memory, bits.class, layout->init_state, 1) < layout->initialised)
        return (struct direct_buffers){ .is_known = classes != NULL };
    struct direct_buffers buffers;
    for (int i = 0; i < ATTEMPTS; i++) {
        if (java_heap_read_still(&threads->heap, read_totals, &bits, &buffers, sizeof(buffers)))
            return buffers;
        usleep(ATTEMPT_INTERVAL_US);
    }
    return (struct direct_buffers){ 0 };
}
