#include "agent/shared/sparse_memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel rounds this up to a page. */
#define ONE_PAGE ((size_t)1)

static long map_anonymous(size_t size)
{
    return syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE),
                   (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);
}

/* After mlockall(MCL_FUTURE), a new mapping is resident at once, and counts against the JVM's limit on locked
 * memory. One that has been unlocked stays so when it grows. MADV_DONTNEED fails on a locked page, and tells
 * whether this is needed: a seccomp filter may kill a process that calls munlock. */
static long map_unlocked(size_t size)
{
    long page = map_anonymous(ONE_PAGE), memory = -1;
    if (page == -1)
        return -1;
    if (syscall(SYS_madvise, page, ONE_PAGE, (long)MADV_DONTNEED) < 0 &&
        syscall(SYS_munlock, page, ONE_PAGE) == 0)
        memory = syscall(SYS_mremap, page, ONE_PAGE, size, (long)MREMAP_MAYMOVE);
    if (memory != -1)
        return memory;
    syscall(SYS_munmap, page, ONE_PAGE);
    return map_anonymous(size);
}

void *sparse_memory_map(size_t size)
{
    long memory = map_unlocked(size);
    if (memory == -1)
        return NULL;
    /* Huge pages would make all of it resident too. */
    syscall(SYS_madvise, memory, size, (long)MADV_NOHUGEPAGE);
    return (void *)memory;
}
