#include "attach/hotspot/code/code_reader.h"

#include <errno.h>

#include "attach/base/collections.h"
#include "attach/hotspot/code/java_methods.h"
#include "attach/hotspot/code/methods.h"

static void free_stub_name(struct spans *stubs, const struct span *span)
{
    (void)stubs;
    free(span->value);
}

struct code_reader *code_reader_create(const struct jvm_memory *memory, const struct vm_layout *vm,
                                       const struct code_layout *layout)
{
    struct code_reader *reader = must_calloc(1, sizeof(*reader));
    reader->live = memory;
    reader->pages = page_cache_create(memory);
    reader->memory = reader->cache.memory = page_cache_memory(reader->pages);
    reader->vm = *vm;
    reader->layout = *layout;
    reader->cache.layout = &reader->vm;
    reader->stubs.removed = free_stub_name;
    reader->unload_count = methods_find_unload_count(memory, vm);
    code_reader_read_age(reader);
    return reader;
}

int code_reader_open(struct code_reader **reader, struct jvm *jvm, struct error *err)
{
    struct vm_layout vm;
    struct code_layout layout;
    *reader = NULL;
    int rc = jvm_layout(jvm, &vm, err);
    if (rc < 0)
        return rc;
    const char *missing =
        code_layout_load(&layout, jvm->structs, jvm_open_libjvm(jvm), jvm->detected.libjvm.start);
    if (missing)
        return fail(err, -ENOTSUP,
                    TEXT("the layout of JVM %d is unknown (it does not export %s)", jvm->pid, missing), NULL);
    *reader = code_reader_create(jvm->memory, &vm, &layout);
    return 0;
}

void code_reader_free(struct code_reader *reader)
{
    if (!reader)
        return;
    java_methods_forget(reader);
    spans_clear(&reader->stubs);
    page_cache_free(reader->pages);
    free(reader);
}

void code_reader_set_low_overhead(struct code_reader *reader)
{
    reader->is_low_overhead = true;
    page_cache_use_small_caches(reader->pages);
}

void code_reader_refresh(struct code_reader *reader)
{
    page_cache_forget(reader->pages);
    reader->has_fresh_stubs = reader->has_fresh_dispatch_stubs = false;
}

/* A low-overhead reader with both counters reads the collections only if classes have gone. More then seem to
 * have passed, which errs towards doubt. */
bool code_reader_read_age(struct code_reader *reader)
{
    uint64_t heap;
    struct code_age age = reader->age;
    if ((reader->unload_count && !jvm_read(reader->live, reader->unload_count, &age.unloaded_classes, 8)) ||
        (reader->layout.cleaning_cycles &&
         !jvm_read(reader->live, reader->layout.cleaning_cycles, &age.cleaning_cycles, 8)))
        return false;
    if (!reader->is_low_overhead || !reader->unload_count || !reader->layout.cleaning_cycles ||
        age.unloaded_classes != reader->age.unloaded_classes) {
        if (!jvm_read(reader->live, (uint64_t)reader->vm.collected_heap_address, &heap, sizeof(heap)))
            return false;
        age.collections = (uint32_t)jvm_read_number(reader->live, heap, reader->vm.collection_count, 4);
    }
    if (!reader->unload_count)
        age.unloaded_classes = age.collections;
    if (!reader->layout.cleaning_cycles)
        age.cleaning_cycles = 2 * (uint64_t)age.collections;
    if (age.unloaded_classes != reader->age.unloaded_classes)
        java_methods_forget(reader);
    reader->age = age;
    return true;
}
