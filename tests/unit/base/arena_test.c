#include "attach/base/arena.h"
#include "tests/unit/support.h"

TEST(objects_of_any_size_are_aligned_and_do_not_overlap)
{
    static unsigned char *objects[3000];
    static size_t sizes[COUNT_OF(objects)];
    struct arena arena;
    arena_init(&arena);
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        sizes[i] = i % 1000 == 500 ? 1 << 20 : 1 + random_below(1000);
        objects[i] = arena.allocator.allocate(&arena.allocator, sizes[i]);
        ck_assert(objects[i] && (uintptr_t)objects[i] % 8 == 0);
        memset(objects[i], (unsigned char)i, sizes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        ck_assert(objects[i][0] == (unsigned char)i && memcmp(objects[i], objects[i] + 1, sizes[i] - 1) == 0);
    arena_clear(&arena);
}
