#include "agent/shared/sparse_memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/unit/support.h"

#define SIZE ((size_t)16 << 20)
#define SMALLEST_PAGE 4096

static void assert_only_used_pages_are_resident(void)
{
    static unsigned char pages[SIZE / SMALLEST_PAGE];
    char *memory = sparse_memory_map(SIZE);
    ck_assert_ptr_nonnull(memory);
    ck_assert_int_eq(memory[0]++, 0);
    ck_assert_int_eq(memory[SIZE - 1]++, 0);
    ck_assert_int_eq(mincore(memory, SIZE, pages), 0);
    size_t resident = 0;
    for (size_t i = 0; i < sizeof(pages); i++)
        resident += pages[i] & 1;
    ck_assert_uint_eq(resident, 2);
    ck_assert_int_eq(munmap(memory, SIZE), 0);
}

TEST(sparse_memory_stays_sparse_in_a_process_that_locks_all_new_memory)
{
    assert_only_used_pages_are_resident();
    /* ASan ignores the C library's mlockall. */
    ck_assert_int_eq(syscall(SYS_mlockall, MCL_FUTURE), 0);
    assert_only_used_pages_are_resident();
    syscall(SYS_munlockall);
}
