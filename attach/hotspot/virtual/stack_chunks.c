#include "attach/hotspot/virtual/stack_chunks.h"

#include "attach/base/collections.h"

/* Of one thread. By default, the JVM allows it a megabyte. */
#define BYTES_MAX ((size_t)3 << 20)
#define CHUNKS_MAX 4096

/* With this flag, a collector has compressed the chunk's references, if the heap has compressed ones. */
#define CHUNK_HAS_BITMAP 0x10

uint64_t stack_chunks_first(const struct jdk_objects *objects, uint64_t thread)
{
    return jdk_follow(objects, jdk_follow(objects, thread, VIRTUAL_CONTINUATION), CONTINUATION_TAIL);
}

/* The stack follows the fields. Their size is in the class's layout, over some flags. */
static uint64_t stack_of(const struct java_heap *heap, uint64_t chunk)
{
    return chunk +
           (jvm_read_number(heap->memory, java_heap_class_of(heap, chunk), heap->layout->class_layout, 4) &
            ~(uint64_t)7);
}

bool stack_chunks_locate(const struct jdk_objects *objects, uint64_t object, struct stack_chunk *chunk)
{
    *chunk = (struct stack_chunk){ 0 };
    if (!jdk_has(objects, object, CHUNK_SP))
        return false;
    /* Early updates of JDK 21 keep the size of the outermost frame's arguments instead of the bottom. */
    uint64_t size = jdk_number(objects, object, CHUNK_SIZE), sp = jdk_number(objects, object, CHUNK_SP),
             bottom = jdk_has(objects, object, CHUNK_BOTTOM)
                          ? jdk_number(objects, object, CHUNK_BOTTOM)
                          : size - jdk_number(objects, object, CHUNK_ARGUMENTS);
    if (sp > size || bottom > size || sp < CHUNK_WORDS_BELOW_SP)
        return false;
    uint64_t stack = stack_of(objects->heap, object), first = sp - CHUNK_WORDS_BELOW_SP;
    if (sp < bottom)
        *chunk = (struct stack_chunk){ stack + 8 * sp, stack + 8 * bottom, .start = stack + 8 * first,
                                       .size = 8 * (size - first) };
    return true;
}

void stack_chunks_copy(const struct jdk_objects *objects, uint64_t first, struct virtual_thread *thread)
{
    size_t room = BYTES_MAX, count = 0;
    for (uint64_t object = first; object; object = jdk_follow(objects, object, CHUNK_PARENT)) {
        struct stack_chunk chunk;
        if (++count > CHUNKS_MAX || !stack_chunks_locate(objects, object, &chunk) || chunk.size > room)
            return;
        if (chunk.size == 0)
            continue;
        room -= chunk.size;
        chunk.bytes = must_realloc(NULL, chunk.size);
        if (!jvm_read(objects->heap->memory, chunk.start, chunk.bytes, chunk.size)) {
            free(chunk.bytes);
            return;
        }
        arrput(thread->chunks, chunk);
    }
    thread->has_all_chunks = true;
}

/* They take one word each, at the low end of the stack. ZGC keeps the colour of its bare addresses behind the
 * stack. */
size_t stack_chunks_locks(const struct jdk_objects *objects, uint64_t first, uint64_t locks[CHUNK_LOCKS_MAX])
{
    const struct java_heap *heap = objects->heap;
    size_t count = jdk_number(objects, first, CHUNK_LOCK_COUNT);
    if (count == 0 || count > CHUNK_LOCKS_MAX)
        return 0;
    uint64_t stack = stack_of(heap, first), end = stack + 8 * jdk_number(objects, first, CHUNK_SIZE);
    bool is_narrow =
        heap->layout->has_narrow_references && jdk_number(objects, first, CHUNK_FLAGS) & CHUNK_HAS_BITMAP;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = jvm_read_number(heap->memory, stack + 8 * i, 0, 8);
        if (heap->layout->collector == COLLECTOR_GENERATIONAL_Z)
            word = z_pointers_with_colour(&heap->z, word, jvm_read_number(heap->memory, end, 0, 8));
        locks[i] = is_narrow ? java_heap_decode(heap, (uint32_t)word) : java_heap_resolve(heap, word);
    }
    return count;
}
