#include "attach/hotspot/virtual/state_numbers.h"

#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"

/* The JVM's array of well-known classes has VirtualThread a few places after Thread. */
#define CLASSES_AFTER_THREAD 16

/* A thread that is still PARKING, say, but has no carrier any more, has already left its frames in the heap.
 * One that is RUNNING without a carrier is about to mount, or to end. */
static const struct state_meaning meanings[] = {
    { "SUSPENDED" }, /* a bit, which a debugger adds to the others */
    { "NEW", VIRTUAL_NEW },
    { "STARTED", VIRTUAL_READY },
    { "RUNNING", VIRTUAL_READY },
    { "RUNNABLE", VIRTUAL_READY, TRAIT_HAS_FRAMES },
    { "UNPARKED", VIRTUAL_READY, TRAIT_HAS_FRAMES },
    { "UNBLOCKED", VIRTUAL_READY, TRAIT_HAS_FRAMES },
    { "YIELDING", VIRTUAL_READY, TRAIT_HAS_FRAMES },
    { "YIELDED", VIRTUAL_READY, TRAIT_HAS_FRAMES },
    { "PARKING", VIRTUAL_PARKED, TRAIT_HAS_FRAMES },
    { "PARKED", VIRTUAL_PARKED, TRAIT_HAS_FRAMES },
    { "TIMED_PARKING", VIRTUAL_PARKED, TRAIT_HAS_FRAMES | TRAIT_TIMED },
    { "TIMED_PARKED", VIRTUAL_PARKED, TRAIT_HAS_FRAMES | TRAIT_TIMED },
    { "PINNED", VIRTUAL_PARKED, TRAIT_PINNED },
    { "TIMED_PINNED", VIRTUAL_PARKED, TRAIT_PINNED | TRAIT_TIMED },
    { "BLOCKING", VIRTUAL_BLOCKED, TRAIT_HAS_FRAMES },
    { "BLOCKED", VIRTUAL_BLOCKED, TRAIT_HAS_FRAMES },
    { "WAITING", VIRTUAL_WAITING, TRAIT_HAS_FRAMES },
    { "WAIT", VIRTUAL_WAITING, TRAIT_HAS_FRAMES },
    { "TIMED_WAITING", VIRTUAL_WAITING, TRAIT_HAS_FRAMES | TRAIT_TIMED },
    { "TIMED_WAIT", VIRTUAL_WAITING, TRAIT_HAS_FRAMES | TRAIT_TIMED },
    { "TERMINATED", VIRTUAL_UNKNOWN, TRAIT_HAS_ENDED },
};
_Static_assert(COUNT_OF(meanings) == STATE_CONSTANTS, "each has an offset and a value");

bool state_numbers_exist(struct state_numbers *numbers)
{
    const struct jvm_memory *memory = numbers->threads->memory;
    const struct thread_layout *layout = &numbers->threads->layout;
    if (numbers->is_initialised || layout->virtual_thread == VM_MISSING || layout->field_stream == VM_MISSING)
        return numbers->is_initialised;
    for (uint64_t i = 0; i < CLASSES_AFTER_THREAD && !numbers->class; i++) {
        uint64_t class = jvm_read_number(memory, 8 * i, layout->thread_class_address, 8);
        if (strcmp(java_classes_name(memory, layout, class), VIRTUAL_THREAD_CLASS) == 0)
            numbers->class = class;
    }
    return numbers->is_initialised =
               numbers->class &&
               (int64_t)jvm_read_number(memory, numbers->class, layout->init_state, 1) == layout->initialised;
}

static bool read_values(void *context, void *result)
{
    const struct state_numbers *numbers = context;
    uint32_t *values = result;
    uint64_t mirror = java_heap_mirror(&numbers->threads->heap, numbers->class);
    for (size_t i = 0; i < STATE_CONSTANTS; i++)
        if (numbers->offsets[i] != VM_MISSING)
            values[i] = (uint32_t)jvm_read_number(numbers->threads->memory, mirror, numbers->offsets[i], 4);
    return true;
}

bool state_numbers_load(struct state_numbers *numbers)
{
    const struct java_threads *threads = numbers->threads;
    for (size_t i = 0; i < STATE_CONSTANTS && !numbers->has_offsets; i++)
        numbers->offsets[i] = java_classes_static_field(threads->memory, &threads->layout, numbers->class,
                                                        meanings[i].constant);
    numbers->has_offsets = true;
    if (!numbers->is_loaded)
        numbers->is_loaded = java_heap_read_still(&threads->heap, read_values, numbers, numbers->values,
                                                  sizeof(numbers->values));
    return numbers->is_loaded;
}

struct state_meaning state_numbers_meaning(const struct state_numbers *numbers, uint32_t number)
{
    for (size_t i = 1; i < STATE_CONSTANTS; i++)
        if (numbers->offsets[i] != VM_MISSING && numbers->values[i] == (number & ~numbers->values[0]))
            return meanings[i];
    return (struct state_meaning){ NULL, VIRTUAL_UNKNOWN };
}
