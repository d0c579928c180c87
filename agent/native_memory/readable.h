/* Finds out what can be read, without the risk of a fault. These take no lock, but may change errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No machine has smaller pages. */
#define SMALLEST_PAGE ((uintptr_t)4096)

static inline uintptr_t next_page(uintptr_t address)
{
    return (address | (SMALLEST_PAGE - 1)) + 1;
}

/* Whether the kernel answers is_readable as expected. An emulator or a seccomp filter might not. */
bool readable_can_be_probed(void);

bool is_readable(uintptr_t start, size_t size);

/* The bytes from sp to the top of the calling thread's stack. On another stack, such as that of a signal
 * handler or a coroutine, the top is unknown, and this counts only to the end of the page. */
size_t readable_stack_size(uintptr_t sp);
