/* Follows references in a JVM's heap. Objects move under the reader, so what is read counts only if
 * java_heap_read_still says so. */
#pragma once

#include "attach/hotspot/heap/z_pointers.h"

struct java_heap {
    const struct jvm_memory *memory;
    const struct thread_layout *layout;
    uint64_t address;
    uint64_t reference_base, class_base;
    unsigned reference_shift, class_shift;
    struct z_pointers z;
};

/* Call it once the JVM has loaded its first classes. memory and layout must outlive heap. */
bool java_heap_open(struct java_heap *heap, const struct jvm_memory *memory,
                    const struct thread_layout *layout);

/* These give the object's address, or 0. A root is a reference from outside the heap. */
uint64_t java_heap_root(const struct java_heap *heap, uint64_t slot);
uint64_t java_heap_field(const struct java_heap *heap, uint64_t object, int64_t offset);
uint64_t java_heap_decode(const struct java_heap *heap, uint64_t reference); /* a field's value */

/* Where a field's value probably leads, found without a look at the object itself. It serves to read ahead.
 */
uint64_t java_heap_guess(const struct java_heap *heap, uint64_t reference);

/* Where a reference of full width, as a root has it, leads by now. */
uint64_t java_heap_resolve(const struct java_heap *heap, uint64_t pointer);

static inline size_t java_heap_reference_size(const struct java_heap *heap)
{
    return heap->layout->has_narrow_references ? 4 : 8;
}

/* The java.lang.Class of a Klass*, from JDK 11. */
uint64_t java_heap_mirror(const struct java_heap *heap, uint64_t class);

/* The root that holds the object of a JavaThread or an ObjectMonitor, by the offset of that field. */
uint64_t java_heap_handle(const struct java_heap *heap, uint64_t owner, int64_t offset);

/* A Klass*, or 0. */
uint64_t java_heap_class_of(const struct java_heap *heap, uint64_t object);

uint32_t java_heap_array_length(const struct java_heap *heap, uint64_t array);

/* Whether a collector has paused the application. Nothing can be read then. */
bool java_heap_is_paused(const struct java_heap *heap);

/* A collector that pauses moves no object while the number stays the same. */
struct heap_phase {
    uint64_t number;
    bool is_paused;
};

struct heap_phase java_heap_phase(const struct java_heap *heap);

/* Has read fill result, size bytes that start as zeros, and returns true if it did, with no object moving
 * meanwhile. */
typedef bool java_heap_reader(void *context, void *result);
bool java_heap_read_still(const struct java_heap *heap, java_heap_reader *read, void *context, void *result,
                          size_t size);

/* The same, for a phase that has just been read. */
bool java_heap_read_in_phase(const struct java_heap *heap, struct heap_phase phase, java_heap_reader *read,
                             void *context, void *result, size_t size);
