#include "attach/hotspot/code/code_cache.h"

#include <sys/param.h>

#include "agent/shared/adapter_name.h"
#include "attach/base/collections.h"

#define FREE_SEGMENT 0xff
#define SEGMENT_HOPS_MAX 4096
#define HEADER_SIZE 448
#define FRAME_SIZE_MAX ((uint32_t)1 << 20)
#define NOT_OSR (-1)
#define HEAP_SIZE_MAX ((uint64_t)2 << 30) /* HotSpot's own limit */
#define BLOCK_HEAD_MAX 32
#define SHORT_HEADER_SIZE 96
#define LOOKAHEAD_SEGMENTS 2048
#define LOOKAHEAD_BLOCKS 128

static void add_heap(struct code_cache *cache, uint64_t address)
{
    const struct vm_layout *layout = cache->layout;
    struct code_heap heap = {
        jvm_read_number(cache->memory, address, layout->heap_memory + layout->space_low, 8),
        jvm_read_number(cache->memory, address, layout->heap_memory + layout->space_high, 8),
        jvm_read_number(cache->memory, address, layout->heap_segment_map + layout->space_low, 8),
        (unsigned)jvm_read_number(cache->memory, address, layout->heap_segment_bits, 4),
        address,
    };
    if (heap.start && heap.start < heap.end && heap.end - heap.start <= HEAP_SIZE_MAX &&
        heap.segment_bits >= 4 && heap.segment_bits < 16)
        cache->heaps[cache->heap_count++] = heap;
}

void code_cache_locate(struct code_cache *cache)
{
    const struct vm_layout *layout = cache->layout;
    if (cache->heap_count > 0)
        return;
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
    blob->method = field(header, layout->method, 8);
    blob->compile_id = (uint32_t)field(header, layout->compile_id, 4);
    blob->tier = (uint8_t)field(header, layout->tier, 1);
    blob->original_pc = (int32_t)field(header, layout->original_pc, 4);
    blob->is_replacement = (int32_t)field(header, layout->entry_bci, 4) != NOT_OSR;
    if (blob->is_replacement)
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
        { ADAPTERS_NAME, BLOB_ADAPTERS },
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

struct block {
    char bytes[BLOCK_HEAD_MAX + HEADER_SIZE];
    const char *header; /* the blob's */
};

/* False unless the block is in use. A short blob can end with the committed memory. */
static bool read_block(const struct code_cache *cache, uint64_t address, struct block *block)
{
    const struct vm_layout *layout = cache->layout;
    size_t head = (size_t)layout->block_size;
    if (head > BLOCK_HEAD_MAX)
        return false;
    block->header = block->bytes + head;
    if (!jvm_read(cache->memory, address, block->bytes, head + HEADER_SIZE)) {
        memset(block->bytes, 0, sizeof(block->bytes));
        if (!jvm_read(cache->memory, address, block->bytes, head + SHORT_HEADER_SIZE))
            return false;
    }
    return field(block->bytes, layout->block_used, 1);
}

/* Nearly all blobs are compiled Java methods, which share one name among the constants of libjvm.so. */
static void read_kind(struct code_cache *cache, struct blob *blob)
{
    if (blob->name && blob->name == cache->java_method_name) {
        blob->is_method = true;
        blob->role = BLOB_PLAIN;
        return;
    }
    char name[32] = "", room[ADAPTER_NAME_SIZE];
    bool has_name = jvm_read(cache->memory, blob->name, name, sizeof(name) - 1);
    if (strcmp(name, "nmethod") == 0 && has_name)
        cache->java_method_name = blob->name;
    blob->is_method = strcmp(name, "nmethod") == 0 || strcmp(name, "native nmethod") == 0;
    blob->role = role_of(has_name ? usual_stub_name(name, room) : "", blob);
    blob->is_for_safepoints = strcmp(name, "SafepointBlob") == 0;
}

static bool read_blob(struct code_cache *cache, const struct code_heap *heap, uint64_t address,
                      struct blob *blob)
{
    const struct vm_layout *layout = cache->layout;
    struct block block;
    *blob = (struct blob){ .start = address + (uint64_t)layout->block_size };
    if (!read_block(cache, address, &block))
        return false;
    const char *header = block.header;
    blob->end = blob->start + field(header, layout->blob_size, 4);
    blob->code = layout->blob_code_pointer != VM_MISSING
                     ? field(header, layout->blob_code_pointer, 8)
                     : blob->start + field(header, layout->blob_code_offset, 4);
    blob->code_end = blob->start + field(header, layout->blob_data, 4);
    uint64_t frame_words = field(header, layout->blob_frame_words, 4);
    blob->frame_size = frame_words < FRAME_SIZE_MAX / 8 ? (uint32_t)frame_words * 8 : 0;
    blob->name = field(header, layout->blob_name, 8);
    read_kind(cache, blob);
    if (blob->is_method)
        read_method(layout, header, blob);
    return blob->start <= blob->code && blob->code <= blob->code_end && blob->code_end <= blob->end &&
           blob->end <= heap->end;
}

bool code_cache_read(struct code_cache *cache, uint64_t address, struct blob *blob)
{
    code_cache_locate(cache);
    const struct code_heap *heap = code_cache_heap_of(cache, address);
    uint64_t block = heap ? find_block(cache, heap, address) : 0;
    return block && read_blob(cache, heap, block, blob) && address >= blob->start && address < blob->end;
}

bool code_cache_has_kept(const struct code_cache *cache, const struct blob *blob)
{
    const struct vm_layout *layout = cache->layout;
    struct block block;
    return read_block(cache, blob->start - (uint64_t)layout->block_size, &block) &&
           field(block.header, layout->blob_name, 8) == blob->name &&
           field(block.header, layout->blob_size, 4) == blob->end - blob->start &&
           (!blob->is_method || field(block.header, layout->compile_id, 4) == blob->compile_id);
}

static uint64_t committed_end(const struct code_cache *cache, const struct code_heap *heap)
{
    uint64_t end = jvm_read_number(cache->memory, heap->address,
                                   cache->layout->heap_memory + cache->layout->space_committed, 8);
    return end > heap->start && end <= heap->end ? end : heap->start;
}

/* The segment map tells where the next blocks start, so the pages in the middle of a large blob stay unread.
 */
static void prefetch_headers(const struct code_cache *cache, struct page_cache *pages,
                             const struct code_cursor *cursor)
{
    const struct code_heap *heap = &cache->heaps[cursor->heap];
    uint8_t map[LOOKAHEAD_SEGMENTS];
    uint64_t addresses[2 * LOOKAHEAD_BLOCKS];
    size_t size = MIN(sizeof(map), (cursor->end - cursor->block) >> heap->segment_bits), count = 0;
    if (!jvm_read(cache->memory, heap->segment_map + ((cursor->block - heap->start) >> heap->segment_bits),
                  map, size))
        return;
    for (const uint8_t *at = map;
         count < COUNT_OF(addresses) && (at = memchr(at, 0, (size_t)(map + size - at))); at++) {
        uint64_t block = cursor->block + ((uint64_t)(at - map) << heap->segment_bits);
        addresses[count++] = block;
        addresses[count++] = MIN(block + (uint64_t)cache->layout->block_size + HEADER_SIZE, cursor->end) - 1;
    }
    page_cache_prefetch(pages, addresses, count);
}

/* The JVM may split or join blocks under us, so a block's length counts only if the map has a start there. */
bool code_cache_next(struct code_cache *cache, struct page_cache *pages, struct code_cursor *cursor,
                     struct blob *blob)
{
    code_cache_locate(cache);
    for (; cursor->heap < cache->heap_count; *cursor = (struct code_cursor){ cursor->heap + 1 }) {
        const struct code_heap *heap = &cache->heaps[cursor->heap];
        if (!cursor->block)
            *cursor = (struct code_cursor){ cursor->heap, heap->start, committed_end(cache, heap) };
        while (cursor->block < cursor->end) {
            uint64_t block = cursor->block, segment = (block - heap->start) >> heap->segment_bits;
            uint8_t back = FREE_SEGMENT;
            if (!jvm_read(cache->memory, heap->segment_map + segment, &back, 1))
                break;
            if (back == 0 && !page_cache_holds(pages, block))
                prefetch_headers(cache, pages, cursor);
            uint64_t length = back == 0
                                  ? jvm_read_number(cache->memory, block, cache->layout->block_length, 4)
                                        << heap->segment_bits
                                  : 0;
            bool fits = length > 0 && length <= cursor->end - block;
            cursor->block += fits ? length : (uint64_t)1 << heap->segment_bits;
            if (fits && read_blob(cache, heap, block, blob) && blob->end <= cursor->block)
                return true;
        }
    }
    return false;
}
