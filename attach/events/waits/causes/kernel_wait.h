/* What the kernel's facts about a resting thread say about its wait. Each may be missing: the system call on
 * a kernel in doubt, and the function for an ordinary user of an older one. */
#pragma once

#include "attach/unwind/resting_thread.h"

enum kernel_wait { KERNEL_OTHER, KERNEL_DISK, KERNEL_SOCKET, KERNEL_ACCEPT, KERNEL_SELECT };

/* is_on_file: its Java frames show a call that takes a file. That may be a pipe or a socket too. */
enum kernel_wait kernel_wait_of(const struct resting_thread *thread, bool is_on_file);

/* False for a thread that has been woken, of whose wait the kernel tells nothing any more. */
static inline bool kernel_wait_is_told(const struct resting_thread *thread)
{
    return thread->call.is_made || thread->top.sp || (thread->kernel_state && thread->kernel_state != 'R');
}
