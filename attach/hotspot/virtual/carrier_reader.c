#include "attach/hotspot/virtual/carrier_reader.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"

#define WORD_SIZE ((uint64_t)8)
#define CHUNKS_MAX 64

/* The JVM's table of well-known classes has those of virtual threads within this many places after Thread. */
#define KNOWN_CLASSES_MAX 48

static uint64_t find_known_class(const struct java_heap *heap, const char *name)
{
    for (int64_t i = 0; i < KNOWN_CLASSES_MAX; i++) {
        uint64_t class =
            jvm_read_number(heap->memory, (uint64_t)heap->layout->thread_class_address, i * 8, 8);
        if (class && strcmp(java_classes_name(heap->memory, heap->layout, class), name) == 0)
            return class;
    }
    return 0;
}

static int64_t field_in(const struct carrier_reader *reader, uint64_t class, const char *name)
{
    return class ? java_classes_field(reader->heap.memory, &reader->layout, class, name) : VM_MISSING;
}

static void load_fields(struct carrier_reader *reader)
{
    const struct java_heap *heap = &reader->heap;
    uint64_t thread = find_known_class(heap, "java/lang/Thread"),
             virtual = find_known_class(heap, "java/lang/VirtualThread"),
             continuation = find_known_class(heap, "jdk/internal/vm/Continuation"),
             chunk = reader->chunk_class = find_known_class(heap, "jdk/internal/vm/StackChunk");
    const struct {
        int64_t *offset;
        uint64_t class;
        const char *name;
    } fields[] = {
        { &reader->id, thread, "tid" },
        { &reader->name, thread, "name" },
        { &reader->continuation, virtual, "cont" },
        { &reader->task, continuation, "target" },
        { &reader->tail, continuation, "tail" },
        { &reader->parent, chunk, "parent" },
        { &reader->size, chunk, "size" },
        { &reader->sp, chunk, "sp" },
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if ((*fields[i].offset = field_in(reader, fields[i].class, fields[i].name)) == VM_MISSING)
            return;
    reader->bottom = field_in(reader, chunk, "bottom");
    reader->argument_words = field_in(reader, chunk, "argsize");
    /* The stack follows the fields. Their size has flags in its low bits. */
    reader->stack = (int64_t)(jvm_read_number(heap->memory, chunk, reader->layout.class_layout, 4) / 8 * 8);
    if (reader->bottom != VM_MISSING || reader->argument_words != VM_MISSING)
        reader->thread_class = virtual;
}

struct carrier_reader *carrier_reader_create(const struct jvm_memory *memory,
                                             const struct thread_layout *layout)
{
    struct carrier_reader *reader = must_calloc(1, sizeof(*reader));
    reader->layout = *layout;
    if (layout->virtual_thread != VM_MISSING && java_heap_open(&reader->heap, memory, &reader->layout) &&
        java_strings_open(&reader->strings, &reader->heap))
        load_fields(reader);
    return reader;
}

void carrier_reader_clone(struct carrier_reader *copy, const struct carrier_reader *reader,
                          const struct jvm_memory *memory)
{
    *copy = *reader;
    copy->heap.memory = copy->heap.z.memory = memory;
    copy->heap.layout = &copy->layout;
    copy->heap.z.layout = &copy->layout.z;
    copy->strings.heap = &copy->heap;
}

/* 0 unless the object is a virtual thread. */
static uint64_t id_of(const struct carrier_reader *reader, uint64_t object)
{
    return java_heap_class_of(&reader->heap, object) == reader->thread_class
               ? jvm_read_number(reader->heap.memory, object, reader->id, 8)
               : 0;
}

/* Leaves the bytes unread. */
static bool locate_chunk(const struct carrier_reader *reader, uint64_t object, struct stack_chunk *chunk)
{
    bool has_bottom = reader->bottom != VM_MISSING;
    const int64_t offsets[] = { reader->size, reader->sp,
                                has_bottom ? reader->bottom : reader->argument_words };
    uint64_t values[COUNT_OF(offsets)], stack = object + (uint64_t)reader->stack;
    jvm_read_words(reader->heap.memory, object, offsets, COUNT_OF(offsets), values);
    uint32_t size = (uint32_t)values[0], sp = (uint32_t)values[1],
             bottom = has_bottom ? (uint32_t)values[2] : size - (uint32_t)values[2];
    chunk->sp = stack + sp * WORD_SIZE;
    chunk->bottom = stack + bottom * WORD_SIZE;
    chunk->start = chunk->sp - CHUNK_WORDS_BELOW_SP * WORD_SIZE;
    chunk->size = chunk->bottom - chunk->start;
    return java_heap_class_of(&reader->heap, object) == reader->chunk_class && sp >= CHUNK_WORDS_BELOW_SP &&
           sp <= size && bottom <= size;
}

/* What a second reading must find again. */
struct places {
    uint64_t object, java_id;
    uint64_t sps[CHUNKS_MAX];
};

struct reading {
    const struct carrier_reader *reader;
    uint64_t carrier;
    size_t room;
    struct carried_thread *thread;
};

static bool copy_chunk(struct reading *reading, struct stack_chunk chunk)
{
    if (chunk.size > reading->room)
        return false;
    reading->room -= chunk.size;
    chunk.bytes = must_realloc(NULL, chunk.size);
    arrput(reading->thread->chunks, chunk);
    return jvm_read(reading->reader->heap.memory, chunk.start, chunk.bytes, chunk.size);
}

static bool read_places(void *context, void *result)
{
    struct reading *reading = context;
    const struct carrier_reader *reader = reading->reader;
    const struct java_heap *heap = &reader->heap;
    struct places *places = result;
    bool is_first = !reading->thread->object;
    places->object =
        java_heap_root(heap, java_heap_handle(heap, reading->carrier, reader->layout.virtual_thread));
    if (!(places->java_id = id_of(reader, places->object)))
        return false;
    reading->thread->object = places->object;
    reading->thread->java_id = places->java_id;
    reading->thread->continuation = java_heap_field(heap, places->object, reader->continuation);
    uint64_t object = java_heap_field(heap, reading->thread->continuation, reader->tail);
    for (size_t i = 0; object; i++, object = java_heap_field(heap, object, reader->parent)) {
        struct stack_chunk chunk = { 0 };
        if (i == CHUNKS_MAX || !locate_chunk(reader, object, &chunk) ||
            (is_first && chunk.sp < chunk.bottom && !copy_chunk(reading, chunk)))
            return false;
        places->sps[i] = chunk.sp;
    }
    return true;
}

bool carrier_reader_read(const struct carrier_reader *reader, uint64_t carrier, size_t size_max,
                         struct carried_thread *thread)
{
    struct reading reading = { reader, carrier, size_max, thread };
    struct places places;
    *thread = (struct carried_thread){ 0 };
    if (reader->thread_class &&
        java_heap_read_still(&reader->heap, read_places, &reading, &places, sizeof(places)))
        return true;
    carried_thread_free(thread);
    return false;
}

bool carried_threads_are_equal(const struct carried_thread *a, const struct carried_thread *b)
{
    bool is_equal = a->java_id == b->java_id && arrlen(a->chunks) == arrlen(b->chunks);
    for (size_t i = 0; is_equal && i < arrlenu(a->chunks); i++)
        is_equal = a->chunks[i].size == b->chunks[i].size &&
                   memcmp(a->chunks[i].bytes, b->chunks[i].bytes, a->chunks[i].size) == 0;
    return is_equal;
}

void carried_thread_free(struct carried_thread *thread)
{
    for (size_t i = 0; i < arrlenu(thread->chunks); i++)
        free(thread->chunks[i].bytes);
    arrfree(thread->chunks);
    *thread = (struct carried_thread){ 0 };
}

struct naming {
    struct carrier_reader *reader;
    uint64_t object, continuation; /* alternatives */
};

/* The task of a virtual thread's continuation is of an inner class, which has captured the thread. */
static uint64_t thread_of(struct carrier_reader *reader, uint64_t continuation)
{
    const struct java_heap *heap = &reader->heap;
    uint64_t task = java_heap_field(heap, continuation, reader->task), class = java_heap_class_of(heap, task);
    if (class != reader->task_class) {
        reader->task_class = class;
        reader->task_thread = field_in(reader, class, "val$vthread");
    }
    uint64_t thread = java_heap_field(heap, task, reader->task_thread);
    return java_heap_field(heap, thread, reader->continuation) == continuation ? thread : 0;
}

static bool read_identity(void *context, void *result)
{
    const struct naming *naming = context;
    struct carrier_reader *reader = naming->reader;
    struct thread_identity *identity = result;
    uint64_t object = naming->object ? naming->object : thread_of(reader, naming->continuation);
    identity->java_id = id_of(reader, object);
    return identity->java_id &&
           java_strings_read(&reader->strings, java_heap_field(&reader->heap, object, reader->name),
                             identity->name);
}

bool carrier_reader_name(struct carrier_reader *reader, const struct carried_thread *thread,
                         struct thread_identity *identity)
{
    return thread->object &&
           java_heap_read_still(&reader->heap, read_identity, &(struct naming){ reader, thread->object },
                                identity, sizeof(*identity)) &&
           identity->java_id == thread->java_id;
}

bool carrier_reader_has_work(const struct carrier_reader *reader)
{
    return reader->thread_class &&
           (int64_t)jvm_read_number(reader->heap.memory, reader->thread_class, reader->layout.init_state,
                                    1) == reader->layout.initialised;
}

void carrier_reader_watch(struct carrier_reader *reader)
{
    if (!reader->thread_class)
        return;
    struct heap_phase phase = java_heap_phase(&reader->heap);
    if (!reader->phase_time || reader->phase.is_paused || phase.is_paused ||
        phase.number != reader->phase.number) {
        reader->phase = phase;
        reader->phase_time = sample_clock_now();
    }
}

/* A concurrent collector mends the references in a stack only when the thread comes back to their frame, so
 * there the address can be of any age. */
bool carrier_reader_identify(struct carrier_reader *reader, uint64_t continuation, uint64_t time,
                             struct thread_identity *identity)
{
    if (!reader->thread_class || reader->layout.collector != COLLECTOR_PAUSING)
        return false;
    carrier_reader_watch(reader);
    return time >= reader->phase_time &&
           java_heap_read_in_phase(&reader->heap, reader->phase, read_identity,
                                   &(struct naming){ reader, .continuation = continuation }, identity,
                                   sizeof(*identity));
}
