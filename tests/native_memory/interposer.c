/* Stands for a preloaded tracer that wraps system calls. Such wrappers call dlsym or malloc, which can
 * deadlock under the loader's lock. So these end the process if they are called there. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long number, ...);

typedef int visitor(struct dl_phdr_info *library, size_t size, void *context);

static _Thread_local int lock_depth;

int dl_iterate_phdr(visitor *callback, void *data)
{
    int (*iterate)(visitor *, void *) = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    lock_depth++;
    int rc = iterate(callback, data);
    lock_depth--;
    return rc;
}

#define WRAP(name)                                                                                           \
    long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);                         \
    long wrap_##name(long a, long b, long c, long d, long e, long f)                                         \
    {                                                                                                        \
        if (lock_depth > 0)                                                                                  \
            abort();                                                                                         \
        return syscall(SYS_##name, a, b, c, d, e, f);                                                        \
    }

WRAP(openat)
WRAP(read)
WRAP(close)
WRAP(mmap)
WRAP(mprotect)
WRAP(munmap)
