#include <sys/mman.h>
#include <unistd.h>

#include "agent/pool.h"
#include "tests/unit/support.h"

#define SLOTS 3000

struct object {
    unsigned char *bytes;
    size_t size;
};

static void check_and_release(struct object *object, unsigned char mark)
{
    if (!object->bytes)
        return;
    size_t same = 0;
    while (same < object->size && object->bytes[same] == mark)
        same++;
    if (same < object->size)
        ck_abort_msg("an object of %zu bytes was overwritten at %zu", object->size, same);
    pool_allocator.release(object->bytes, object->size);
    object->bytes = NULL;
}

static bool is_mapped(uintptr_t address)
{
    unsigned char resident;
    return mincore((void *)(address & -(uintptr_t)getpagesize()), 1, &resident) == 0;
}

TEST(objects_never_overlap_and_the_last_takes_the_pages_with_it)
{
    static struct object objects[SLOTS];
    static const uint32_t limits[] = { 16, 100, 100, 100, 100, 2100, 2100, 40000 };
    void *first = pool_allocator.allocate(&pool_allocator, 8);
    for (int step = 0; step < 10 * SLOTS; step++) {
        uint32_t slot = random_below(SLOTS);
        struct object *object = &objects[slot];
        check_and_release(object, (unsigned char)slot);
        object->size = random_below(limits[random_below(COUNT_OF(limits))]);
        object->bytes = pool_allocator.allocate(&pool_allocator, object->size);
        if (!object->bytes || (uintptr_t)object->bytes % 8)
            ck_abort_msg("got %p", (void *)object->bytes);
        memset(object->bytes, (unsigned char)slot, object->size);
    }
    for (int slot = 0; slot < SLOTS; slot++)
        check_and_release(&objects[slot], (unsigned char)slot);
    ck_assert(is_mapped((uintptr_t)first));
    pool_allocator.release(first, 8);
    ck_assert(!is_mapped((uintptr_t)first));
}

TEST(room_that_one_size_has_left_serves_another)
{
    void *kept = pool_allocator.allocate(&pool_allocator, 8),
         *small = pool_allocator.allocate(&pool_allocator, 24);
    pool_allocator.release(small, 24);
    void *large = pool_allocator.allocate(&pool_allocator, 1000);
    ck_assert_ptr_eq(large, small);
    pool_allocator.release(large, 1000);
    pool_allocator.release(kept, 8);
}
