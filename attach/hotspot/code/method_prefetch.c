#include "attach/hotspot/code/method_prefetch.h"

#include <sys/param.h>

#include "attach/base/collections.h"

enum { POOL, NAME_SLOT, SIGNATURE_SLOT, POOL_PLACES };
enum { HOLDER, NAME, SIGNATURE, SOURCE, POOL_TARGETS };

static uint64_t field(const struct code_reader *reader, uint64_t object, int64_t offset, size_t size)
{
    return jvm_read_number(reader->memory, object, offset, size);
}

/* The address of the pool's entry whose index is in this field of object. */
static uint64_t slot_of(const struct code_reader *reader, uint64_t pool, uint64_t object, int64_t index_field)
{
    return pool + (uint64_t)reader->vm.pool_size + 8 * field(reader, object, index_field, 2);
}

static void prefetch_names(struct code_reader *reader, const uint64_t *constants, size_t count)
{
    const struct code_layout *layout = &reader->layout;
    uint64_t places[PREFETCH_METHODS_MAX * POOL_PLACES], targets[PREFETCH_METHODS_MAX * POOL_TARGETS],
        class_names[PREFETCH_METHODS_MAX];
    for (size_t i = 0; i < count; i++) {
        uint64_t *place = &places[i * POOL_PLACES];
        place[POOL] = field(reader, constants[i], reader->vm.const_pool, 8);
        place[NAME_SLOT] = slot_of(reader, place[POOL], constants[i], reader->vm.const_name_index);
        place[SIGNATURE_SLOT] = slot_of(reader, place[POOL], constants[i], layout->const_signature_index);
    }
    page_cache_prefetch(reader->pages, places, count * POOL_PLACES);

    for (size_t i = 0; i < count; i++) {
        const uint64_t *place = &places[i * POOL_PLACES];
        uint64_t *target = &targets[i * POOL_TARGETS];
        target[HOLDER] =
            field(reader, place[POOL], reader->vm.pool_holder, 8) + (uint64_t)reader->vm.class_name;
        target[NAME] = field(reader, place[NAME_SLOT], 0, 8);
        target[SIGNATURE] = field(reader, place[SIGNATURE_SLOT], 0, 8);
        target[SOURCE] =
            layout->pool_source_index == VM_MISSING
                ? target[NAME]
                : field(reader, slot_of(reader, place[POOL], place[POOL], layout->pool_source_index), 0, 8);
    }
    page_cache_prefetch(reader->pages, targets, count * POOL_TARGETS);

    for (size_t i = 0; i < count; i++)
        class_names[i] = field(reader, targets[i * POOL_TARGETS + HOLDER], 0, 8);
    page_cache_prefetch(reader->pages, class_names, count);
}

void methods_prefetch(struct code_reader *reader, const uint64_t *methods, size_t count)
{
    uint64_t constants[PREFETCH_METHODS_MAX];
    size_t new_count = 0;
    count = MIN(count, PREFETCH_METHODS_MAX);
    page_cache_prefetch(reader->pages, methods, count);
    for (size_t i = 0; i < count; i++)
        constants[i] = field(reader, methods[i], reader->vm.method_const, 8);
    page_cache_prefetch(reader->pages, constants, count);
    for (size_t i = 0; i < count; i++)
        if (constants[i] && hmgeti(reader->methods, methods[i]) < 0)
            constants[new_count++] = constants[i];
    prefetch_names(reader, constants, new_count);
}
