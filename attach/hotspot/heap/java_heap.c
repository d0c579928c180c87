#include "attach/hotspot/heap/java_heap.h"

#include "attach/base/collections.h"

/* Of an object's first word. */
#define LOCK_BITS 3
#define FORWARDED 3
#define COMPACT_CLASS_SHIFT 42

bool java_heap_open(struct java_heap *heap, const struct jvm_memory *memory,
                    const struct thread_layout *layout)
{
    *heap = (struct java_heap){
        memory,
        layout,
        jvm_read_number(memory, 0, layout->vm.collected_heap_address, 8),
        jvm_read_number(memory, 0, layout->reference_base_address, 8),
        jvm_read_number(memory, 0, layout->class_base_address, 8),
        (unsigned)jvm_read_number(memory, 0, layout->reference_shift_address, 4) % 32,
        (unsigned)jvm_read_number(memory, 0, layout->class_shift_address, 4) % 32,
    };
    return heap->address &&
           (layout->collector < COLLECTOR_Z || z_pointers_open(&heap->z, memory, layout, heap->address));
}

uint64_t java_heap_resolve(const struct java_heap *heap, uint64_t pointer)
{
    if (heap->layout->collector >= COLLECTOR_Z)
        return z_pointers_resolve(&heap->z, pointer);
    if (!pointer || heap->layout->collector == COLLECTOR_PAUSING)
        return pointer;
    uint64_t mark = jvm_read_number(heap->memory, pointer, 0, 8);
    return (mark & LOCK_BITS) == FORWARDED ? mark - FORWARDED : pointer;
}

uint64_t java_heap_root(const struct java_heap *heap, uint64_t slot)
{
    return slot ? java_heap_resolve(heap, jvm_read_number(heap->memory, slot, 0, 8)) : 0;
}

static uint64_t widen(const struct java_heap *heap, uint64_t reference)
{
    bool is_narrow = reference && heap->layout->has_narrow_references;
    return is_narrow ? heap->reference_base + (reference << heap->reference_shift) : reference;
}

uint64_t java_heap_decode(const struct java_heap *heap, uint64_t reference)
{
    return java_heap_resolve(heap, widen(heap, reference));
}

uint64_t java_heap_guess(const struct java_heap *heap, uint64_t reference)
{
    return heap->layout->collector >= COLLECTOR_Z ? java_heap_decode(heap, reference)
                                                  : widen(heap, reference);
}

uint64_t java_heap_mirror(const struct java_heap *heap, uint64_t class)
{
    return java_heap_root(heap, jvm_read_number(heap->memory, class, heap->layout->class_mirror, 8));
}

uint64_t java_heap_field(const struct java_heap *heap, uint64_t object, int64_t offset)
{
    size_t size = java_heap_reference_size(heap);
    return object && offset >= 0 ? java_heap_decode(heap, jvm_read_number(heap->memory, object, offset, size))
                                 : 0;
}

uint64_t java_heap_handle(const struct java_heap *heap, uint64_t owner, int64_t offset)
{
    return heap->layout->has_handles ? jvm_read_number(heap->memory, owner, offset, 8)
                                     : owner + (uint64_t)offset;
}

uint64_t java_heap_class_of(const struct java_heap *heap, uint64_t object)
{
    if (!object)
        return 0;
    if (!heap->layout->has_narrow_classes)
        return jvm_read_number(heap->memory, object, 8, 8);
    uint64_t narrow = heap->layout->has_compact_headers
                          ? jvm_read_number(heap->memory, object, 0, 8) >> COMPACT_CLASS_SHIFT
                          : jvm_read_number(heap->memory, object, 8, 4);
    return narrow ? heap->class_base + (narrow << heap->class_shift) : 0;
}

uint32_t java_heap_array_length(const struct java_heap *heap, uint64_t array)
{
    int64_t header_size = heap->layout->has_compact_headers ? 8 : heap->layout->has_narrow_classes ? 12 : 16;
    return (uint32_t)jvm_read_number(heap->memory, array, header_size, 4);
}

bool java_heap_is_paused(const struct java_heap *heap)
{
    return jvm_read_number(heap->memory, heap->address, heap->layout->is_collecting, 1);
}

struct heap_phase java_heap_phase(const struct java_heap *heap)
{
    const int64_t offsets[] = { heap->layout->vm.collection_count, heap->layout->is_collecting };
    uint64_t values[COUNT_OF(offsets)];
    jvm_read_words(heap->memory, heap->address, offsets, COUNT_OF(offsets), values);
    uint64_t count = (uint32_t)values[0];
    return (struct heap_phase){ heap->layout->collector >= COLLECTOR_Z
                                    ? count << 48 ^ z_pointers_good_colour(&heap->z)
                                    : count,
                                (uint8_t)values[1] };
}

/* A concurrent collector can hand an object's old place to another with no pause in between. By then the way
 * to the object leads elsewhere, so a second reading differs. */
static bool reads_the_same(java_heap_reader *read, void *context, const void *result, size_t size)
{
    void *again = must_calloc(1, size);
    bool is_same = read(context, again) && memcmp(result, again, size) == 0;
    free(again);
    return is_same;
}

bool java_heap_read_in_phase(const struct java_heap *heap, struct heap_phase phase, java_heap_reader *read,
                             void *context, void *result, size_t size)
{
    memset(result, 0, size);
    if (phase.is_paused || !read(context, result) ||
        (heap->layout->collector != COLLECTOR_PAUSING && !reads_the_same(read, context, result, size)))
        return false;
    struct heap_phase after = java_heap_phase(heap);
    return !after.is_paused && after.number == phase.number;
}

bool java_heap_read_still(const struct java_heap *heap, java_heap_reader *read, void *context, void *result,
                          size_t size)
{
    return java_heap_read_in_phase(heap, java_heap_phase(heap), read, context, result, size);
}
