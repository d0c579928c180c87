/* The machine code that stands in for the allocator's functions. It is part of the library, which is never
 * unloaded, and a hook never changes its target. So a pointer to a stub stays good for ever.
 *
 * Each function of each allocator gets a hook of its own. So a caller reaches the allocator that it reached
 * before, even if it was loaded with RTLD_DEEPBIND. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define HOOK_COUNT 256

/* What a function's arguments mean. Any further ones are passed on unread. */
enum signature {
    LIKE_MALLOC,         /* size */
    LIKE_CALLOC,         /* count, size */
    LIKE_MEMALIGN,       /* alignment, size */
    LIKE_POSIX_MEMALIGN, /* where to put the block, alignment, size; returns 0 or an errno */
    LIKE_REALLOC,        /* block, size */
    LIKE_REALLOCARRAY,   /* block, count, size */
    LIKE_XALLOCX,        /* block, size; returns the size that it now has, in the same place */
    LIKE_FREE,           /* block */
};

/* One function of one allocator. Its stub jumps to handler, with the hook as a fifth argument. */
struct hook {
    _Alignas(32) void (*handler)(void);
    /* The function's address, with its bits inverted. Otherwise the patching would find it here, as in any
     * other static data, and the hook would call itself. */
    uintptr_t inverted_target;
    enum signature signature;
    atomic_bool takes_samples; /* all ways to free its blocks have been hooked */
};

/* The caller's state, as hook_save_caller leaves it on the stack. The caller's own frame follows it. */
struct caller {
#ifdef __aarch64__
    uint64_t fp, pc, x19_to_x28[10];
#else
    uint64_t rbx, r12_to_r15[4], fp, pc;
#endif
};

#pragma GCC visibility push(hidden)

extern struct hook hooks[HOOK_COUNT];

/* A handler that calls hook_allocate, which is in hooks.c. */
void hook_save_caller(void);
uintptr_t hook_allocate(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, const struct hook *hook,
                        const struct caller *caller);

#pragma GCC visibility pop

static inline uintptr_t hook_target(const struct hook *hook)
{
    return ~hook->inverted_target;
}

/* False on a machine for which there are no stubs. */
bool hook_stubs_exist(void);

uintptr_t hook_stub(const struct hook *hook);

/* NULL if no stub begins at the address. */
struct hook *hook_of_stub(uintptr_t address);

/* Fills in the registers of a struct wire_native_sample, which are 0 before. */
void caller_registers(const struct caller *caller, uint64_t *registers);

/* A number that no other living thread has. Thread-local variables are no choice here: dynamic ones are
 * allocated on first use, and static ones can make the loading of this library fail. */
static inline uintptr_t thread_pointer(void)
{
    uintptr_t pointer = 0;
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#elif defined __aarch64__
    __asm__("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
}
