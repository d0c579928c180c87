#include "attach/hotspot/code/page_cache.h"
#include "tests/unit/support.h"

#define PAGE ((uint64_t)4096)
#define HOLE (1000 * PAGE)

/* Each word holds its own address plus the version. The page at HOLE cannot be read. */
static uint64_t version;
static size_t calls, ranges_asked, bytes_asked;

static bool copy_words(uint64_t address, uint64_t *out, size_t size)
{
    ranges_asked++;
    bytes_asked += size;
    for (size_t i = 0; i < size / 8; i++)
        out[i] = address + 8 * i + version;
    return address > HOLE || address + size <= HOLE;
}

static bool read_one(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    (void)port;
    calls++;
    return copy_words(address, out, size);
}

static void read_many(const struct jvm_memory *port, struct jvm_range *ranges, size_t count)
{
    (void)port;
    calls++;
    for (size_t i = 0; i < count; i++)
        ranges[i].is_read = copy_words(ranges[i].address, ranges[i].out, ranges[i].size);
}

static const struct jvm_memory memory = { read_one, read_many };

static uint64_t word_at(struct page_cache *cache, uint64_t address)
{
    return jvm_read_number(page_cache_memory(cache), address, 0, 8);
}

TEST(a_prefetch_takes_one_call_and_reads_no_other_page)
{
    static const uint64_t addresses[] = { PAGE + 8, PAGE + 16, 2 * PAGE, 3 * PAGE + 4088, 9 * PAGE, PAGE };
    struct page_cache *cache = page_cache_create(&memory);
    page_cache_prefetch(cache, addresses, COUNT_OF(addresses));
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        ck_assert_uint_eq(word_at(cache, addresses[i]), addresses[i]);
    ck_assert(calls == 1 && ranges_asked == 2 && bytes_asked == 4 * PAGE);
    page_cache_free(cache);
}

TEST(reads_give_the_same_after_any_prefetch_and_nothing_from_before_forgetting)
{
    struct page_cache *cache = page_cache_create(&memory);
    for (int round = 0; round < 400; round++) {
        uint64_t addresses[2 * PREFETCH_PAGES_MAX], page = HOLE / PAGE - random_below(200);
        if (round == 200)
            page_cache_use_small_caches(cache);
        if (round % 20 == 0) {
            version++;
            page_cache_forget(cache);
        }
        for (size_t i = 0; i < COUNT_OF(addresses); i++, page += random_below(8) ? 1 : random_below(20))
            addresses[i] = page * PAGE + 8 * (uint64_t)random_below(PAGE / 8);
        page_cache_prefetch(cache, addresses, COUNT_OF(addresses));
        for (size_t i = 0; i < COUNT_OF(addresses); i++)
            ck_assert_uint_eq(word_at(cache, addresses[i]),
                              addresses[i] / PAGE == HOLE / PAGE ? 0 : addresses[i] + version);
    }
    page_cache_free(cache);
}
