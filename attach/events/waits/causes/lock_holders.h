/* The holders of the locks that threads wait for. wait_causes_holder is the way in. */
#pragma once

#include "attach/events/waits/causes/holder_sample.h"
#include "attach/hotspot/threads/outer_ids.h"
#include "attach/unwind/resting_thread.h"

/* All zero is an empty one. */
struct lock_holders {
    struct held_lock *locks;
    struct outer_ids ids;
    struct resting_thread resting;
    struct holder_sampler sampler;
    uint64_t retry_time;
};

/* It can be used again afterwards. */
void lock_holders_free(struct lock_holders *holders);
