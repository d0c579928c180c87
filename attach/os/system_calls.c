#include "attach/os/system_calls.h"

#include <sys/syscall.h>

#include "attach/base/collections.h"

#define CALL(name) [SYS_##name] = ("sys_" #name)

static const char *const names[] = {
    CALL(read),       CALL(write),           CALL(readv),         CALL(writev),
    CALL(pread64),    CALL(pwrite64),        CALL(preadv),        CALL(pwritev),
    CALL(sendfile),   CALL(splice),          CALL(openat),        CALL(close),
    CALL(fsync),      CALL(fdatasync),       CALL(msync),         CALL(flock),
    CALL(fcntl),      CALL(ioctl),           CALL(getdents64),    CALL(unlinkat),
    CALL(newfstatat), CALL(accept),          CALL(accept4),       CALL(connect),
    CALL(recvfrom),   CALL(recvmsg),         CALL(sendto),        CALL(sendmsg),
    CALL(ppoll),      CALL(pselect6),        CALL(epoll_pwait),   CALL(futex),
    CALL(nanosleep),  CALL(clock_nanosleep), CALL(wait4),         CALL(waitid),
    CALL(mmap),       CALL(munmap),          CALL(mprotect),      CALL(madvise),
    CALL(clone),      CALL(rt_sigtimedwait), CALL(rt_sigsuspend), CALL(restart_syscall),
#ifdef SYS_poll /* aarch64 has only their newer forms */
    CALL(poll),       CALL(select),          CALL(epoll_wait),    CALL(open),
    CALL(stat),       CALL(pause),           CALL(vfork),
#endif
};

const char *system_call_name(uint64_t number)
{
    return number < COUNT_OF(names) ? names[number] : NULL;
}
