#include "attach/base/index_table.h"
#include "tests/unit/support.h"

#define COUNT 3000

/* Three indexes share each hash, and the hashes crowd at the table's end, from where a search must wrap. */
static uint32_t hash_of(uint32_t index)
{
    return UINT32_MAX - index / 3;
}

TEST(a_search_gives_each_index_of_its_hash_once_and_no_other)
{
    struct index_table table = { 0 };
    struct index_search search = index_search(&table, hash_of(0));
    ck_assert(!index_search_next(&search));
    for (uint32_t index = 0; index < COUNT; index++)
        index_table_add(&table, hash_of(index), index);
    for (uint32_t first = 0; first <= COUNT; first += 3) {
        unsigned found = 0;
        for (search = index_search(&table, hash_of(first)); index_search_next(&search);) {
            ck_assert_uint_lt(search.index - first, 3);
            found += 1U << (search.index - first);
        }
        ck_assert_uint_eq(found, first < COUNT ? 7 : 0);
    }
    index_table_free(&table);
    search = index_search(&table, hash_of(0));
    ck_assert(!index_search_next(&search));
}
