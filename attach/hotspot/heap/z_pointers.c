#include "attach/hotspot/heap/z_pointers.h"

#include "attach/base/collections.h"

#define GRANULE_BITS 21
#define PROBES_MAX 256
#define HEAP_OBJECT_MAX 65536

/* Of a generational pointer. One of the four remapping bits stands out. Of its number, the low bit changes
 * when the young generation starts to move, and the high bit when the old one does. */
#define REMAPPING_SHIFT 12
#define BOTH_REMEMBERED 0x30
enum { YOUNG_MOVED = 1, OLD_MOVED = 2 };

static uint64_t global(const struct z_pointers *z, int64_t field, size_t size)
{
    return jvm_read_number(z->memory, jvm_read_number(z->memory, z->globals, field, 8), 0, size);
}

/* The generations are not exported, but each lies within the heap's object, and begins with its number, the
 * addresses of two parts that are exported, and a forwarding table: its length, and its address. */
static void find_generations(struct z_pointers *z, uint64_t heap)
{
    const struct z_layout *layout = z->layout;
    uint64_t inner = heap + (uint64_t)layout->heap, pages = inner + (uint64_t)layout->page_table;
    uint64_t granules = (z->offset_mask + 1) >> GRANULE_BITS;
    size_t count = (uint64_t)layout->heap_size < HEAP_OBJECT_MAX ? (size_t)layout->heap_size / 8 : 0;
    uint64_t *words = must_calloc(count + 1, 8);
    if (!jvm_read(z->memory, heap, words, count * 8))
        count = 0;
    for (size_t i = 0; i + 4 < count; i++) {
        uint8_t number = (uint8_t)words[i];
        if (number <= 1 && words[i + 1] == inner + (uint64_t)layout->page_allocator &&
            words[i + 2] == pages && words[i + 3] <= granules)
            *(number ? &z->old_map : &z->young_map) = words[i + 4];
    }
    free(words);
}

bool z_pointers_open(struct z_pointers *z, const struct jvm_memory *memory,
                     const struct thread_layout *layout, uint64_t heap)
{
    *z = (struct z_pointers){ memory, &layout->z, layout->collector == COLLECTOR_GENERATIONAL_Z,
                              jvm_read_number(memory, 0, layout->z.globals_address, 8) };
    if (z->is_generational) {
        z->offset_mask = global(z, layout->z.offset_mask, 8);
        find_generations(z, heap);
    } else {
        uint64_t colours = global(z, layout->z.good_mask, 8) | global(z, layout->z.bad_mask, 8);
        z->offset_mask = (colours & -colours) - 1;
        z->young_map = z->old_map = jvm_read_number(
            memory, heap + (uint64_t)(layout->z.heap + layout->z.forwarding_table), layout->z.table_map, 8);
    }
    return z->young_map && z->old_map;
}

uint64_t z_pointers_good_colour(const struct z_pointers *z)
{
    return global(z, z->layout->good_mask, 8);
}

/* Thomas Wang's hash of 32 bits, which places an entry in its table. */
static uint32_t hash_of(uint32_t key)
{
    key = key * 32767 - 1;
    key = (key ^ key >> 12) * 5;
    key = (key ^ key >> 4) * 2057;
    return key ^ key >> 16;
}

struct forwarding {
    uint64_t entries, length;
    uint64_t key; /* the object's place in its old page */
};

static uint64_t forwarding_at(const struct z_pointers *z, uint64_t map, uint64_t offset)
{
    return jvm_read_number(z->memory, map + 8 * (offset >> GRANULE_BITS), 0, 8);
}

/* The length is 0 if the page was not chosen to move. */
static struct forwarding read_forwarding(const struct z_pointers *z, uint64_t map, uint64_t offset)
{
    const struct z_layout *layout = z->layout;
    uint64_t found = forwarding_at(z, map, offset);
    if (layout->page_forwarding != VM_MISSING) {
        /* The low bit marks a page that moves. Only small pages hold the objects that we read. */
        uint64_t table = found - 1 + (uint64_t)layout->page_forwarding;
        return found % 2 == 0 ? (struct forwarding){ 0 }
                              : (struct forwarding){
                                    jvm_read_number(z->memory, table, 0, 8),
                                    jvm_read_number(z->memory, table, layout->page_table_size, 8),
                                    offset % (1 << GRANULE_BITS) >> global(z, layout->small_shift, 4) % 64,
                                };
    }
    if (!found)
        return (struct forwarding){ 0 };
    uint64_t start = jvm_read_number(z->memory, found, layout->forwarding_start, 8);
    return (struct forwarding){
        found + (uint64_t)layout->forwarding_size,
        jvm_read_number(z->memory, found, layout->forwarding_length, 8),
        (offset - start) >> jvm_read_number(z->memory, found, layout->forwarding_shift, 8) % 64,
    };
}

/* An object without an entry has yet to move. */
static uint64_t forward(const struct z_pointers *z, uint64_t map, uint64_t address)
{
    struct forwarding table = read_forwarding(z, map, address & z->offset_mask);
    bool is_jdk_11 = z->layout->page_forwarding != VM_MISSING;
    unsigned key_shift = is_jdk_11 ? 42 : 46;
    uint64_t slot = hash_of((uint32_t)table.key), entry;
    for (int i = 0; table.length; i++, slot++) {
        if (i == PROBES_MAX || !jvm_read(z->memory, table.entries + 8 * (slot % table.length), &entry, 8))
            return 0;
        if (is_jdk_11 ? entry == UINT64_MAX : entry % 2 == 0)
            break;
        if (entry >> key_shift == table.key)
            return (address & ~z->offset_mask) | (entry % (1ULL << key_shift)) >> !is_jdk_11;
    }
    return address;
}

/* -1 if this is no coloured pointer. */
static int remapping_of(uint64_t pointer)
{
#ifdef __aarch64__
    pointer = ~pointer;
#endif
    unsigned bits = (pointer >> REMAPPING_SHIFT) % 16;
    return __builtin_popcount(bits) == 1 ? __builtin_ctz(bits) : -1;
}

static int address_shift(int remapping)
{
#ifdef __x86_64__
    return REMAPPING_SHIFT + 1 + remapping;
#else
    (void)remapping;
    return REMAPPING_SHIFT + 4;
#endif
}

uint64_t z_pointers_with_colour(const struct z_pointers *z, uint64_t word, uint64_t colour)
{
    bool is_bare = word >> REMAPPING_SHIFT <= z->offset_mask;
    if (!is_bare)
        return word;
    return colour >= Z_COLOUR_LIMIT || remapping_of(colour) < 0
               ? 0
               : word << address_shift(remapping_of(colour)) | colour;
}

static uint64_t resolve_generational(const struct z_pointers *z, uint64_t pointer)
{
    int remapping = remapping_of(pointer), good = remapping_of(z_pointers_good_colour(z));
    if (remapping < 0 || good < 0)
        return 0;
    uint64_t address = pointer >> address_shift(remapping);
    int moved = remapping ^ good;
    if (!address || !moved)
        return address;
    if (moved == (YOUNG_MOVED | OLD_MOVED)) {
        bool is_young = (pointer & BOTH_REMEMBERED) != BOTH_REMEMBERED &&
                        forwarding_at(z, z->young_map, address & z->offset_mask);
        moved = is_young ? YOUNG_MOVED : OLD_MOVED;
    }
    return forward(z, moved == YOUNG_MOVED ? z->young_map : z->old_map, address);
}

uint64_t z_pointers_resolve(const struct z_pointers *z, uint64_t pointer)
{
    if (!pointer)
        return 0;
    if (z->is_generational)
        return resolve_generational(z, pointer);
    uint64_t address = (pointer & z->offset_mask) | z_pointers_good_colour(z);
    return pointer & global(z, z->layout->stale_mask, 8) ? forward(z, z->young_map, address) : address;
}
