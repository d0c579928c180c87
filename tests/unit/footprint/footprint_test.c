#include "attach/footprint/malloc_regions.h"
#include "tests/unit/support.h"

#define PAGE ((uint64_t)4096)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)
#define OWN_PAGE (PAGE_PRESENT | PAGE_EXCLUSIVE)

static struct {
    uint64_t start, end, entry;
} resident[8];
static uint64_t pages_read;

static void read_pages(const struct page_map *map, uint64_t address, uint64_t *entries, size_t count)
{
    pages_read += count;
    for (size_t i = 0; i < count; i++, address += map->page_size) {
        entries[i] = 0;
        for (size_t j = 0; resident[j].end; j++)
            if (address >= resident[j].start && address < resident[j].end)
                entries[i] = resident[j].entry;
    }
}

static const struct page_map map = { read_pages, PAGE };

static void make_resident(uint64_t start, uint64_t size, uint64_t entry)
{
    size_t i = 0;
    while (resident[i].end)
        i++;
    resident[i].start = start;
    resident[i].end = start + size;
    resident[i].entry = entry;
}

static struct region *regions;

static void add_region(uint64_t start, uint64_t size, enum memory_part part)
{
    arrput(regions, ((struct region){ start, start + size, part, part == PART_FILES, true }));
}

static uint64_t parts[PART_COUNT];

static uint64_t settle(uint64_t anonymous, uint64_t files)
{
    const struct residency residency = residency_count(&map, regions);
    const uint64_t kernel[KIND_COUNT] = { anonymous, files };
    return residency_settle(&residency, kernel, kernel, parts);
}

static void assert_regions(const char *expected)
{
    char text[512] = "";
    for (size_t i = 0; i < arrlenu(regions); i++)
        snprintf(text + strlen(text), sizeof(text) - strlen(text), "%llx-%llx%c ",
                 (unsigned long long)(regions[i].start / PAGE), (unsigned long long)(regions[i].end / PAGE),
                 "HMCSmFo"[regions[i].part]);
    ck_assert_str_eq(text, expected);
}

static void claim(enum memory_part part, uint64_t start, uint64_t end, uint64_t next_start, uint64_t next_end)
{
    struct address_range *ranges = NULL;
    arrput(ranges, ((struct address_range){ start * PAGE, end * PAGE }));
    arrput(ranges, ((struct address_range){ next_start * PAGE, next_end * PAGE }));
    regions_claim(&regions, ranges, part);
}

TEST(claims_cut_merged_mappings_and_the_first_one_wins)
{
    char maps[] = "1000-2000 rw-p 0 0:0 0 [heap]\n"
                  "10000-20000 rw-p 0 0:0 0\n"
                  "20000-22000 rw-p 0 8:1 5 /jdk/classes.jsa\n"
                  "22000-24000 r--p 0 8:1 5 /jdk/classes.jsa\n"
                  "30000-40000 rw-p 0 0:0 0\n"
                  "30000-41000 rw-p 0 0:0 0\n"
                  "50000-51000 rw-s 0 0:1 9 /memfd:java_heap (deleted)\n"
                  "60000-70000 rw-p 0 0:e 9 /anon_hugepage (deleted)\n"
                  "80000-81000 r--p 0 0:0 0 [vvar]\n";
    regions = regions_parse(maps, true);
    claim(PART_HEAP, 0x18, 0x22, 0, 0);
    claim(PART_STACKS, 0x33, 0x38, 0x14, 0x35);
    assert_regions("1-2m 10-14o 14-18S 18-20H 20-22H 22-24F 30-35S 35-38S 38-40o 40-41o 50-51H ");
}

TEST(the_page_of_zeros_is_not_resident_but_a_page_shared_with_a_child_is)
{
    add_region(GIB, 100 * MIB, PART_HEAP);
    add_region(2 * GIB, 100 * MIB, PART_MALLOC);
    make_resident(GIB, 30 * MIB, OWN_PAGE);
    make_resident(2 * GIB, 50 * MIB, PAGE_PRESENT);
    ck_assert_uint_eq(settle(30 * MIB, 0), 0);
    ck_assert(parts[PART_HEAP] == 30 * MIB && parts[PART_MALLOC] == 0);
    ck_assert_uint_eq(settle(80 * MIB, 0), 0);
    ck_assert(parts[PART_HEAP] == 30 * MIB && parts[PART_MALLOC] == 50 * MIB);
    ck_assert_uint_eq(settle(85 * MIB, 0), 5 * MIB);
    ck_assert_uint_eq(parts[PART_OTHER], 5 * MIB);
    ck_assert_uint_eq(settle(20 * MIB, 0), 10 * MIB);
}

TEST(a_huge_heap_and_terabytes_of_reservations_cost_a_bounded_number_of_reads)
{
    add_region(GIB, GIB, PART_MALLOC);
    add_region(100 * GIB, 200 * GIB, PART_HEAP);
    add_region(1000 * GIB, 2000 * GIB, PART_OTHER);
    add_region(4000 * GIB, 2000 * GIB, PART_FILES);
    add_region(8000 * GIB, 40000 * GIB, PART_OTHER);
    arrlast(regions).is_accessible = false;
    make_resident(GIB, 7 * MIB, OWN_PAGE);
    make_resident(100 * GIB, 100 * GIB, OWN_PAGE);
    make_resident(1500 * GIB, 5 * GIB, OWN_PAGE);
    make_resident(4100 * GIB, PAGE, PAGE_PRESENT | PAGE_OF_FILE);
    ck_assert_uint_eq(settle(105 * GIB + 7 * MIB, PAGE), 0);
    ck_assert(parts[PART_MALLOC] == 7 * MIB && parts[PART_FILES] == PAGE);
    ck_assert_double_eq_tol((double)parts[PART_HEAP] / GIB, 100, 0.2);
    ck_assert_double_eq_tol((double)parts[PART_OTHER] / GIB, 5, 0.2);
    ck_assert_uint_lt(pages_read, 1000000);
}

static struct {
    uint64_t key, value;
} * words;

static bool read_words(const struct jvm_memory *memory, uint64_t address, void *out, size_t size)
{
    uint64_t entry;
    (void)memory;
    read_pages(&map, address, &entry, 1);
    if (!(entry & PAGE_PRESENT))
        ck_abort_msg("a read would bring in a page");
    for (size_t i = 0; i < size / 8; i++)
        ((uint64_t *)out)[i] = hmget(words, address + 8 * i);
    return true;
}

static const struct jvm_memory memory = { read_words };

static void put_word(uint64_t address, uint64_t value)
{
    hmput(words, address, value);
}

TEST(glibcs_blocks_are_found_between_other_memory)
{
    const uint64_t arena = 128 * MIB, start = arena - 0x400 * PAGE;
    add_region(start, 0x500 * PAGE, PART_OTHER);
    make_resident(start, 0x80 * PAGE, OWN_PAGE);
    make_resident(start + 0x100 * PAGE, 0x400 * PAGE, OWN_PAGE);
    put_word(start + 0x10 * PAGE + 8, 0x40 * PAGE + 2);
    put_word(start + 0x20 * PAGE + 8, 0x90 * PAGE + 2);       /* data within that block */
    put_word(start + 0x50 * PAGE + 8, 0x100 * PAGE - 16 + 2); /* as the newest glibc writes it */
    put_word(start + 0x200 * PAGE + 8, GIB + 2);              /* too large to be one */
    put_word(arena, arena + 48);
    put_word(arena + 16, 0x20 * PAGE);
    put_word(arena + 24, 0x80 * PAGE);
    ck_assert(malloc_regions_claim(&regions, &map, &memory, false));
    assert_regions("7c00-7c10o 7c10-7c50m 7c50-7d50m 7d50-8000o 8000-8080m 8080-8100o ");
}

TEST(musls_groups_are_found_by_their_descriptions)
{
    add_region(MIB, 16 * PAGE, PART_OTHER);
    make_resident(MIB, 16 * PAGE, OWN_PAGE);
    make_resident(GIB, PAGE, OWN_PAGE);
    put_word(MIB + PAGE, GIB);
    put_word(MIB + 2 * PAGE, 2 * GIB);
    put_word(MIB + 4 * PAGE, GIB);
    put_word(GIB + 16, MIB + 4 * PAGE);
    put_word(GIB + 32, 3 << 12 | 0x7e0);
    ck_assert(malloc_regions_claim(&regions, &map, &memory, true));
    assert_regions("100-104o 104-107m 107-110o ");
}

TEST(the_search_for_blocks_gives_up_on_a_huge_region)
{
    add_region(GIB, 1000 * GIB, PART_OTHER);
    make_resident(GIB, 1000 * GIB, OWN_PAGE);
    ck_assert(!malloc_regions_claim(&regions, &map, &memory, false));
    ck_assert_uint_lt(pages_read, 200000);
}
