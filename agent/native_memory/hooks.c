#include "agent/native_memory/hooks.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/native_memory/pace.h"
#include "agent/native_memory/readable.h"
#include "agent/native_memory/sampled_blocks.h"
#include "agent/shared/clock.h"

#define THREAD_SLOT_BITS 12

/* For values that need no order with other accesses. These compile to plain loads and stores. */
#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

typedef uintptr_t allocator_function(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d);

/* A draw is the random choice whether to sample a block. A thread keeps its count of draws, and its last
 * block, in a slot that it finds by a hash, so nothing is set up or cleaned up for it. Two threads may share
 * a slot. The count only seeds the next draw, so it does no harm if one overwrites the other's. */
struct thread_slot {
    _Alignas(64) _Atomic uint64_t draws;
    _Atomic uintptr_t last_block, last_size;
};

static struct thread_slot thread_slots[1 << THREAD_SLOT_BITS];

/* Every call reads the first and every sample writes the second, so each has a cache line of its own. */
static struct {
    _Alignas(64) _Atomic uint64_t interval;
    _Alignas(64) _Atomic uint64_t work;
} sampling;

/* Spreads a random number evenly over [0, limit). */
static uint64_t scale(uint64_t random, uint64_t limit)
{
    return (uint64_t)((unsigned __int128)random * limit >> 64);
}

/* Makes a random number of a counter. */
static uint64_t scramble(uint64_t value)
{
    unsigned __int128 product = (unsigned __int128)value * (value ^ 0xe7037ed1a0b428db);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

__attribute__((noinline)) static void take_sample(uintptr_t block, uint64_t size, uint64_t interval,
                                                  const struct hook *hook, const struct caller *caller)
{
    int saved_errno = errno;
    size_t depth = readable_stack_size((uintptr_t)(caller + 1));
    struct wire_native_sample sample = {
        .size = size,
        .interval = interval,
        .function = hook_target(hook),
        .tid = (int32_t)syscall(SYS_gettid),
        .stack_size = (uint32_t)(depth < NATIVE_STACK_MAX ? depth : NATIVE_STACK_MAX),
    };
    prctl(PR_GET_NAME, sample.thread, 0, 0, 0);
    caller_registers(caller, sample.registers);
    blocks_add(block, clock_now(), &sample, caller + 1);
    sampling.work += WORK_OF_SAMPLE + depth;
    errno = saved_errno;
}

static void forget(uintptr_t block)
{
    if (blocks_may_hold(block))
        blocks_remove(block);
}

static uint64_t product_or_max(uint64_t count, uint64_t size)
{
    uint64_t product;
    return __builtin_mul_overflow(count, size, &product) ? UINT64_MAX : product;
}

struct allocation {
    uintptr_t result; /* for the caller */
    uintptr_t block;  /* 0 if there is no new one */
    uint64_t size;
};

/* A block that is resized counts as freed and allocated anew. If that fails, it keeps its sample. */
static struct allocation resize(uintptr_t old, uintptr_t b, uintptr_t c, uintptr_t d, const struct hook *hook)
{
    struct allocation made = { .size = hook->signature == LIKE_REALLOCARRAY ? product_or_max(b, c) : b };
    int entry = blocks_may_hold(old) ? blocks_detach(old) : NO_ENTRY;
    made.block = made.result = ((allocator_function *)hook_target(hook))(old, b, c, d);
    if (hook->signature == LIKE_XALLOCX)
        made.block = made.result >= made.size ? old : 0;
    if (entry != NO_ENTRY)
        blocks_settle(entry, old, made.block || made.size == 0);
    return made;
}

/* For all signatures but that of malloc. operator new can throw, here as there, so nothing may be left to
 * undo. */
static struct allocation allocate(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, const struct hook *hook)
{
    enum signature signature = hook->signature;
    if (signature == LIKE_REALLOC || signature == LIKE_REALLOCARRAY || signature == LIKE_XALLOCX)
        return resize(a, b, c, d, hook);
    uintptr_t result = ((allocator_function *)hook_target(hook))(a, b, c, d);
    if (signature == LIKE_POSIX_MEMALIGN)
        return (struct allocation){ result, (int)result == 0 ? (uintptr_t)(*(void **)a) : 0, c };
    return (struct allocation){ result, result, signature == LIKE_CALLOC ? a * b : b };
}

static uint64_t thread_hash(void)
{
    return thread_pointer() * HASH_FACTOR;
}

static struct thread_slot *own_slot(void)
{
    return &thread_slots[thread_hash() >> (64 - THREAD_SLOT_BITS)];
}

static uint64_t next_draw(const struct thread_slot *slot)
{
    return scramble(LOAD(slot->draws) ^ thread_hash());
}

static void count_draw(struct thread_slot *slot, uintptr_t block, uint64_t size)
{
    STORE(slot->last_block, block);
    STORE(slot->last_size, size);
    STORE(slot->draws, LOAD(slot->draws) + HASH_FACTOR);
}

/* Decides whether to sample a new block. draws_before is the thread's count from before the allocation. */
__attribute__((noinline)) static void draw_for(uintptr_t block, uint64_t size, uint64_t draws_before,
                                               uint64_t random, const struct hook *hook,
                                               const struct caller *caller)
{
    struct thread_slot *slot = own_slot();
    uint64_t interval = LOAD(sampling.interval);
    if (!block || !interval)
        return;

    /* If there was a draw during the call, and our block lies within that draw's block, this function has
     * wrapped another hooked one. The inner sample goes, or the bytes would count twice. */
    uintptr_t inner = LOAD(slot->last_block);
    if (LOAD(slot->draws) != draws_before && block - inner < LOAD(slot->last_size))
        forget(inner);
    /* An older sample at this address was freed in a way that no hook has seen. */
    forget(block);
    count_draw(slot, block, size);

    /* The second test uses the same number, so the chance is the size over the longer interval alone. */
    if (scale(random, interval) < size && hook->takes_samples) {
        interval = pace_in_burst(interval, blocks_unsent_count());
        if (scale(random, interval) < size)
            take_sample(block, size, interval, hook, caller);
    }
}

__attribute__((noinline)) static uintptr_t allocate_and_draw(uintptr_t a, uintptr_t b, uintptr_t c,
                                                             uintptr_t d, const struct hook *hook,
                                                             const struct caller *caller)
{
    uint64_t draws_before = LOAD(own_slot()->draws);
    struct allocation made = allocate(a, b, c, d, hook);
    draw_for(made.block, made.size, draws_before, next_draw(own_slot()), hook, caller);
    return made.result;
}

/* Only assembly calls this, which link-time optimisation does not see. Nearly all calls are of malloc, and
 * leave draw_for nothing to do but to count. Those take a short way, with few registers to save. */
__attribute__((used)) uintptr_t hook_allocate(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                                              const struct hook *hook, const struct caller *caller)
{
    if (hook->signature != LIKE_MALLOC)
        return allocate_and_draw(a, b, c, d, hook, caller);
    struct thread_slot *slot = own_slot();
    uint64_t draws_before = LOAD(slot->draws);
    uintptr_t block = ((allocator_function *)hook_target(hook))(a, b, c, d);
    uint64_t random = next_draw(slot);
    if (LOAD(slot->draws) == draws_before && !blocks_may_hold(block) &&
        scale(random, LOAD(sampling.interval)) >= a)
        count_draw(slot, block, a);
    else
        draw_for(block, a, draws_before, random, hook, caller);
    return block;
}

/* This stands apart so that the usual free needs no frame, and saves no registers. */
__attribute__((noinline)) static uintptr_t remove_and_free(uintptr_t block, uintptr_t b, uintptr_t c,
                                                           uintptr_t d, const struct hook *hook)
{
    blocks_remove(block);
    return ((allocator_function *)hook_target(hook))(block, b, c, d);
}

static uintptr_t hook_free(uintptr_t block, uintptr_t b, uintptr_t c, uintptr_t d, const struct hook *hook)
{
    if (blocks_may_hold(block))
        return remove_and_free(block, b, c, d, hook);
    return ((allocator_function *)hook_target(hook))(block, b, c, d);
}

struct hook *hook_for(uintptr_t target, enum signature signature)
{
    for (struct hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++) {
        if (!hook->handler) {
            hook->inverted_target = ~target;
            hook->signature = signature;
            hook->handler = signature == LIKE_FREE ? (void (*)(void))hook_free : hook_save_caller;
        }
        if (hook_target(hook) == target && hook->signature == signature)
            return hook;
    }
    return NULL;
}

void hooks_set_interval(uint64_t interval)
{
    if (sampling.interval != interval)
        sampling.interval = interval;
}

uint64_t hooks_take_work(void)
{
    return atomic_exchange(&sampling.work, 0);
}
