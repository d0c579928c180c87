/* Stands in for the JVM behind agent/vm.h. Method N is pN.CN.mN on line N; it stands at fake_address(N), and
 * its second quarter inlines method N + FAKE_CALLEE. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/vm.h"

#define FAKE_SIZE 0x100
#define FAKE_CALLEE 1000000

extern atomic_uint fake_method_count; /* a replay announces methods 1 to this */
extern atomic_uint fake_replays;
extern atomic_bool fake_listening;

static inline uint64_t fake_address(uint64_t method_id)
{
    return 0x100000 + method_id * FAKE_SIZE;
}

extern atomic_int fake_join_result, fake_sampling_result; /* what those calls return */
extern atomic_int fake_joined;
extern _Atomic uint64_t fake_sampling_interval; /* 0 while the agent does not hold the capability */

/* What a poll finds in the counter of the one thread that it knows, "pooled". At 0, polls fail. */
extern _Atomic uint64_t fake_polled_bytes;

/* What a weak reference points to. A test moves it, or clears it by setting its address to 0. */
struct fake_object {
    _Atomic uint64_t address;
};

#define FAKE_CANARIES_MAX 4096

extern struct vm_collector fake_collector;
extern struct vm_old_collections fake_old_collections;
extern atomic_int fake_weak_references; /* those that have not been deleted */
extern struct fake_object fake_canaries[FAKE_CANARIES_MAX];
extern atomic_uint fake_canary_count;

/* Its stack is method leaf, called by leaf + 1, and so on. */
struct vm_allocation {
    const char *signature, *thread;
    uint64_t size, leaf;
    int depth;
    bool is_virtual;
    uint64_t allocated;         /* the thread's counter */
    void (*meanwhile)(void);    /* called inside the event */
    struct fake_object *object; /* NULL for one that never dies */
};

/* The event comes whether or not it is on, as one may that was on its way. */
void fake_allocate(struct vm_allocation allocation);

/* A socket for reply=reply. */
int fake_reply_listener(void);
