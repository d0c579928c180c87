/* Stands in for the JVM behind agent/vm.h. Method N is pN.CN.mN on line N; it stands at fake_address(N), and
 * its second quarter inlines method N + FAKE_CALLEE. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define FAKE_SIZE 0x100
#define FAKE_CALLEE 1000000

extern atomic_uint fake_method_count; /* a replay announces methods 1 to this */
extern atomic_uint fake_replays;
extern atomic_bool fake_listening;

static inline uint64_t fake_address(uint64_t method_id)
{
    return 0x100000 + method_id * FAKE_SIZE;
}

/* A socket for reply=reply. */
int fake_reply_listener(void);
