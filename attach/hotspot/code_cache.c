#include "attach/hotspot/code_cache.h"

#include "attach/base/collections.h"

#define FREE_SEGMENT 0xff
#define SEGMENT_HOPS_MAX 4096
#define HEADER_SIZE 448
#define FRAME_SIZE_MAX ((uint32_t)1 << 20)
#define NOT_OSR (-1)

static void add_heap(struct code_cache *cache, uint64_t address)
{
    const struct vm_layout *layout = cache->layout;
    struct code_heap heap = {
        jvm_read_number(cache->memory, address, layout->heap_memory + layout->space_low, 8),
        jvm_read_number(cache->memory, address, layout->heap_memory + layout->space_high, 8),
        jvm_read_number(cache->memory, address, layout->heap_segment_map + layout->space_low, 8),
        (unsigned)jvm_read_number(cache->memory, address, layout->heap_segment_bits, 4),
    };
    if (heap.start && heap.start < heap.end && heap.segment_bits < 16)
        cache->heaps[cache->heap_count++] = heap;
}

/* A launched JVM has no heaps yet when its agent first speaks. */
static void find_heaps(struct code_cache *cache)
{
    const struct vm_layout *layout = cache->layout;
    if (layout->heap_address != VM_MISSING) {
        add_heap(cache, jvm_read_number(cache->memory, 0, layout->heap_address, 8));
        return;
    }
    uint64_t array = jvm_read_number(cache->memory, 0, layout->heaps_address, 8),
             data = jvm_read_number(cache->memory, array, layout->array_data, 8);
    int64_t count = (int64_t)jvm_read_number(cache->memory, array, layout->array_length, 4);
    for (int64_t i = 0; i < count && i < CODE_HEAPS_MAX; i++)
        add_heap(cache, jvm_read_number(cache->memory, data, 8 * i, 8));
}

/* Each byte of the map tells how many segments to step back; the block starts where that is 0. */
static uint64_t find_block(const struct code_cache *cache, const struct code_heap *heap, uint64_t address)
{
    uint64_t segment = (address - heap->start) >> heap->segment_bits;
    for (int hop = 0; hop < SEGMENT_HOPS_MAX; hop++) {
        uint8_t back;
        if (!jvm_read(cache->memory, heap->segment_map + segment, &back, 1) || back == FREE_SEGMENT ||
            back > segment)
            return 0;
        if (back == 0)
            return heap->start + (segment << heap->segment_bits);
        segment -= back;
    }
    return 0;
}

static uint64_t field(const char *header, int64_t offset, size_t size)
{
    uint64_t value = 0;
    if (offset >= 0 && (uint64_t)offset + size <= HEADER_SIZE)
        memcpy(&value, header + offset, size);
    return value;
}

static void read_method(const struct vm_layout *layout, const char *header, struct blob *blob)
{
    blob->tier = (uint8_t)field(header, layout->tier, 1);
    blob->original_pc = (int32_t)field(header, layout->original_pc, 4);
    if ((int32_t)field(header, layout->entry_bci, 4) != NOT_OSR)
        blob->entry = field(header, layout->osr_entry, 8);
    else if (layout->verified_entry_pointer != VM_MISSING)
        blob->entry = field(header, layout->verified_entry_pointer, 8);
    else
        blob->entry = blob->code + field(header, layout->verified_entry_offset, 2);
    for (size_t i = 0; i < COUNT_OF(blob->deopt_handlers); i++)
        blob->deopt_handlers[i] = layout->deopt_pointers[i] != VM_MISSING
                                      ? field(header, layout->deopt_pointers[i], 8)
                                      : blob->start + field(header, layout->deopt_offsets[i], 4);
}

static enum blob_role role_of(const char *name, const struct blob *blob)
{
    static const struct {
        const char *name;
        enum blob_role role;
    } roles[] = {
        { "nmethod", BLOB_PLAIN },
        { "native nmethod", BLOB_NATIVE_METHOD },
        { "I2C/C2I adapters", BLOB_ADAPTERS },
        { "vtable chunks", BLOB_DISPATCH },
        { "MethodHandles adapters", BLOB_DISPATCH },
        { "InlineCacheBuffer", BLOB_DISPATCH },
        { "ExceptionBlob", BLOB_EXCEPTION },
        { "DeoptimizationBlob", BLOB_DEOPTIMISER },
        { "UncommonTrapBlob", BLOB_DEOPTIMISER },
    };
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strcmp(name, roles[i].name) == 0)
            return roles[i].role;
    if (strstr(name, "rethrow")) /* the rest of the name varies */
        return BLOB_RETHROW;
    return blob->frame_size ? BLOB_FRAMED_STUB : BLOB_PLAIN;
}

bool code_cache_read(struct code_cache *cache, uint64_t address, struct blob *blob)
{
    if (cache->heap_count == 0)
        find_heaps(cache);
    const struct vm_layout *layout = cache->layout;
    const struct code_heap *heap = code_cache_heap_of(cache, address);
    uint64_t block = heap ? find_block(cache, heap, address) : 0;
    char header[HEADER_SIZE] = "", name[32] = "";
    *blob = (struct blob){ .start = block + (uint64_t)layout->block_size };
    /* A short blob can end with the committed memory. */
    if (!block || !jvm_read_number(cache->memory, block, layout->block_used, 1) ||
        !(jvm_read(cache->memory, blob->start, header, sizeof(header)) ||
          jvm_read(cache->memory, blob->start, header, 96)))
        return false;

    blob->end = blob->start + field(header, layout->blob_size, 4);
    blob->code = layout->blob_code_pointer != VM_MISSING
                     ? field(header, layout->blob_code_pointer, 8)
                     : blob->start + field(header, layout->blob_code_offset, 4);
    blob->code_end = blob->start + field(header, layout->blob_data, 4);
    uint64_t frame_words = field(header, layout->blob_frame_words, 4);
    blob->frame_size = frame_words < FRAME_SIZE_MAX / 8 ? (uint32_t)frame_words * 8 : 0;
    jvm_read(cache->memory, field(header, layout->blob_name, 8), name, sizeof(name) - 1);
    blob->is_method = strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0;
    blob->role = role_of(name, blob);
    if (blob->is_method)
        read_method(layout, header, blob);
    return address >= blob->start && address < blob->end && blob->end <= heap->end;
}
