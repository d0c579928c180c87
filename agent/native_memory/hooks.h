/* What runs in the application's threads around each call of the allocator. It takes no lock, allocates
 * nothing, keeps errno, and only calls the allocator while the table of sampled blocks is closed. */
#pragma once

#include "agent/native_memory/hook_stubs.h"

/* The hook for this function, made on first use. NULL if none is left. For one thread at a time. */
struct hook *hook_for(uintptr_t target, enum signature signature);

/* An interval of 0 ends the sampling. */
void hooks_set_interval(uint64_t interval);

/* The work of the samples since the last call; see pace.h. */
uint64_t hooks_take_work(void);
