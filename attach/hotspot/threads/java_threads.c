#include "attach/hotspot/threads/java_threads.h"

#include "attach/base/collections.h"
#include "attach/hotspot/heap/java_classes.h"
#include "attach/os/threads.h"

struct java_threads *java_threads_create(const struct jvm_memory *memory, const struct thread_layout *layout)
{
    uint64_t class = jvm_read_number(memory, 0, layout->thread_class_address, 8);
    if (!class)
        return NULL;
    struct java_threads *threads = must_calloc(1, sizeof(*threads));
    *threads = (struct java_threads){ memory, *layout, { memory, &threads->layout }, .thread_class = class };
    threads->name = java_classes_field(memory, layout, class, "name");
    threads->native_thread = java_classes_field(memory, layout, class, "eetop");
    threads->java_id = java_classes_field(memory, layout, class, "tid");
    if (threads->name != VM_MISSING && threads->native_thread != VM_MISSING &&
        java_heap_open(&threads->heap, memory, &threads->layout) &&
        java_strings_open(&threads->strings, &threads->heap))
        return threads;
    free(threads);
    return NULL;
}

struct java_threads *java_threads_open(struct jvm *jvm)
{
    struct thread_layout layout;
    return jvm->structs && !thread_layout_load(&layout, jvm->structs)
               ? java_threads_create(jvm->memory, &layout)
               : NULL;
}

void java_threads_free(struct java_threads *threads)
{
    if (threads)
        thread_list_free(&threads->list);
    free(threads);
}

static uint64_t object_at(const struct java_threads *threads, uint64_t root, uint64_t thread)
{
    uint64_t object = java_heap_root(&threads->heap, root);
    return object && jvm_read_number(threads->memory, object, threads->native_thread, 8) == thread ? object
                                                                                                   : 0;
}

uint64_t java_threads_object(const struct java_threads *threads, uint64_t thread)
{
    return object_at(threads, java_heap_handle(&threads->heap, thread, threads->layout.thread_object),
                     thread);
}

uint64_t java_threads_of_object(const struct java_threads *threads, uint64_t object)
{
    uint64_t thread = object ? jvm_read_number(threads->memory, object, threads->native_thread, 8) : 0;
    return thread && java_threads_object(threads, thread) == object ? thread : 0;
}

uint64_t java_threads_virtual_id(const struct java_threads *threads, uint64_t object)
{
    if (!object || threads->layout.virtual_thread == VM_MISSING ||
        jvm_read_number(threads->memory, object, threads->native_thread, 8))
        return 0;
    const char *class =
        java_classes_name(threads->memory, &threads->layout, java_heap_class_of(&threads->heap, object));
    return strcmp(class, VIRTUAL_THREAD_CLASS) == 0
               ? jvm_read_number(threads->memory, object, threads->java_id, 8)
               : 0;
}

uint64_t java_threads_current(const struct java_threads *threads, uint64_t thread)
{
    int64_t field = threads->layout.virtual_thread;
    return field == VM_MISSING
               ? 0
               : java_heap_root(&threads->heap, java_heap_handle(&threads->heap, thread, field));
}

uint64_t java_threads_mounted_id(const struct java_threads *threads, uint64_t thread)
{
    return java_threads_virtual_id(threads, java_threads_current(threads, thread));
}

struct name_request {
    struct java_threads *threads;
    uint64_t thread;
};

static bool read_name(void *context, void *result)
{
    const struct name_request *request = context;
    struct java_threads *threads = request->threads;
    struct java_thread_name *name = result;
    uint64_t root = java_heap_handle(&threads->heap, request->thread, threads->layout.thread_object),
             string =
                 java_heap_field(&threads->heap, object_at(threads, root, request->thread), threads->name);
    name->source = (struct name_source){ root, string };
    return java_strings_read(&threads->strings, string, name->text);
}

bool java_threads_name(struct java_threads *threads, pid_t id, struct java_thread_name *name)
{
    struct name_request request = { threads, hmget(threads->list.by_id, id) };
    /* The id comes last, as a new thread can take the place of one that has ended. */
    if (!request.thread || !java_heap_read_still(&threads->heap, read_name, &request, name, sizeof(*name)) ||
        thread_list_find(&threads->list, id) != request.thread)
        return false;
    if (!*name->text)
        stpcpy(name->text, UNNAMED_THREAD);
    return true;
}

bool java_threads_keeps_name(const struct java_threads *threads, struct name_source source)
{
    uint64_t object = java_heap_root(&threads->heap, source.root);
    return object && java_heap_field(&threads->heap, object, threads->name) == source.string;
}
