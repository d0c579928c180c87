#include "agent/native_memory/readable.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KERNEL_SIGSET_SIZE 8
#define INVALID_HOW (-1)

#define STACK_DEPTH_MAX ((uintptr_t)8 << 20)

/* The kernel reads the signal set before it rejects the first argument, so this call changes nothing and
 * fails with EFAULT or EINVAL. Unlike process_vm_readv, it passes every seccomp filter that a JVM can run
 * under, and unlike a pipe it needs no descriptor. */
static bool page_is_readable(uintptr_t address)
{
    uintptr_t last_word = next_page(address) - KERNEL_SIGSET_SIZE;
    return syscall(SYS_rt_sigprocmask, (long)INVALID_HOW, last_word, NULL, (long)KERNEL_SIGSET_SIZE) < 0 &&
           errno == EINVAL;
}

bool readable_can_be_probed(void)
{
    return !page_is_readable(0) && page_is_readable((uintptr_t)__builtin_frame_address(0));
}

bool is_readable(uintptr_t start, size_t size)
{
    for (uintptr_t at = start; at - start < size; at = next_page(at))
        if (!page_is_readable(at))
            return false;
    return true;
}

/* libc or the JVM puts a guard page below each thread's stack. So if everything from sp to top is readable,
 * both are on the same stack, and no other thread can unmap any of it. */
static bool leads_to(uintptr_t sp, uintptr_t top)
{
    return top > sp && top - sp <= STACK_DEPTH_MAX && is_readable(sp, top - sp);
}

/* glibc and musl keep a thread's descriptor just above its stack. Above the first thread's stack, the kernel
 * has put its random bytes. pthread_getattr_np would lock and allocate. */
size_t readable_stack_size(uintptr_t sp)
{
    uintptr_t top = (uintptr_t)pthread_self();
    if (leads_to(sp, top) || leads_to(sp, top = getauxval(AT_RANDOM)))
        return (top - sp) & ~(sizeof(uintptr_t) - 1);
    return page_is_readable(sp) ? next_page(sp) - sp : 0;
}
