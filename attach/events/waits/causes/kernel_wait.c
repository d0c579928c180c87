#include "attach/events/waits/causes/kernel_wait.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/os/threads.h"

#define PARTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* aarch64 has only the newer forms of these. */
#ifndef SYS_poll
#define SYS_poll SYS_ppoll
#define SYS_epoll_wait SYS_epoll_pwait
#endif

static bool has_any(const char *name, const char *const *parts)
{
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts != NULL;
}

static bool is_disk_function(const char *name)
{
    return has_any(name,
                   PARTS("folio_", "wait_on_page", "lock_page", "io_schedule", "filemap_", "wait_on_buffer",
                         "dirty_pages", "blk_", "submit_bio", "rq_qos_", "wbt_", "iomap_", "jbd2_", "ext4_",
                         "xfs_", "xlog_", "btrfs_", "nfs", "rpc_wait_bit", "request_wait_answer"));
}

static bool is_pipe_function(const char *name)
{
    return has_any(name, PARTS("pipe_", "fifo_", "wait_for_partner", "tty_", "wait_woken"));
}

/* A disk has its threads sleep in state D, where a pipe, a terminal or a signal to stop does not. If the
 * state was not read with the stack, the thread may run again by now, which is taken to be after such a wait.
 */
static bool sleeps_as_for_disk(const struct resting_thread *thread)
{
    struct thread now;
    if (has_any(thread->kernel_function,
                PARTS("refrigerator", "kernel_clone", "do_fork", "signal", "ptrace_stop", "userfault")))
        return false;
    if (thread->kernel_state)
        return thread->kernel_state == 'D';
    return threads_read(thread->process, thread->tid, &now) &&
           (now.stat.state == 'D' || now.stat.state == 'R');
}

/* The link is only read. Following it would hang where the file system does. */
static enum kernel_wait wait_on_descriptor(const struct resting_thread *thread, int fd)
{
    char target[16] = "";
    if (readlinkat(thread->process->proc, TEXT("fd/%d", fd), target, sizeof(target) - 1) < 0)
        return KERNEL_OTHER;
    if (strncmp(target, "socket:", strlen("socket:")) == 0)
        return KERNEL_SOCKET;
    if (has_any(target, PARTS("/dev/pts/", "/dev/tty")))
        return KERNEL_OTHER;
    /* A path can also be that of a named pipe. */
    return *target == '/' && !is_pipe_function(thread->kernel_function) && sleeps_as_for_disk(thread)
               ? KERNEL_DISK
               : KERNEL_OTHER;
}

/* Native libraries give a socket a timeout by polling it alone. Their list of one lies on the stack. */
static enum kernel_wait wait_in_poll(const struct resting_thread *thread)
{
    struct stack_copy stack = { thread->start, thread->bytes, arrlenu(thread->bytes) };
    uint64_t entry;
    if (thread->call.arguments[1] != 1 || !stack_read(&stack, thread->call.arguments[0], &entry))
        return KERNEL_OTHER;
    return wait_on_descriptor(thread, (int)(uint32_t)entry) == KERNEL_SOCKET ? KERNEL_SOCKET : KERNEL_OTHER;
}

static enum kernel_wait wait_in_call(const struct resting_thread *thread, bool is_on_file)
{
    uint64_t number = thread->call.number;
    if (number == SYS_poll || number == SYS_ppoll)
        return wait_in_poll(thread);
    if (number == SYS_epoll_wait || number == SYS_epoll_pwait)
        return KERNEL_SELECT;
    switch (number) {
    case SYS_accept:
    case SYS_accept4:
        return KERNEL_ACCEPT;
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
        return KERNEL_SOCKET;
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_msync:
    case SYS_sync_file_range:
    case SYS_fallocate:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_io_getevents:
        return KERNEL_DISK;
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_sendfile:
        return wait_on_descriptor(thread, (int)thread->call.arguments[0]);
    default:
        return is_on_file && !is_pipe_function(thread->kernel_function) && sleeps_as_for_disk(thread)
                   ? KERNEL_DISK
                   : KERNEL_OTHER;
    }
}

enum kernel_wait kernel_wait_of(const struct resting_thread *thread, bool is_on_file)
{
    const char *function = thread->kernel_function;
    if (thread->call.is_made && thread->call.number == SYS_futex)
        return KERNEL_OTHER;
    if (is_disk_function(function))
        return KERNEL_DISK;
    if (thread->call.is_made)
        return wait_in_call(thread, is_on_file);
    if (has_any(function, PARTS("inet_csk_accept", "unix_accept")))
        return KERNEL_ACCEPT;
    if (has_any(function, PARTS("ep_poll", "epoll_wait")))
        return KERNEL_SELECT;
    if (has_any(function, PARTS("sk_wait", "sk_stream_wait", "unix_stream_", "skb_wait", "tcp_",
                                "sock_alloc_send", "inet_stream_connect")))
        return KERNEL_SOCKET;
    /* What is left is a page fault, or a call that the kernel has not told. Outside a file, a semaphore is
     * that of the process's mappings. */
    return (is_on_file || !strstr(function, "rwsem_")) && !is_pipe_function(function) &&
                   (thread->kernel_state || thread->top.sp) && sleeps_as_for_disk(thread)
               ? KERNEL_DISK
               : KERNEL_OTHER;
}
