/* A sample of a lock's holder that is running, with proof that it held the lock at that instant. */
#pragma once

#include "attach/events/kernel/single_sample.h"
#include "attach/hotspot/threads/parked_locks.h"

/* All zero is a new one. */
struct holder_sampler {
    struct single_sampler sampler;
    struct single_sample last;
    bool is_ready, is_without_kernel, is_refused;
};

enum holder_sighting {
    HOLDER_UNSEEN, /* there is no sample, or no proof */
    HOLDER_SAMPLED,
    HOLDER_OFF_CPU, /* it kept the lock, and did not run */
};

/* word is as the lock has it while tid holds it. It waits for less than a millisecond. *sample lasts until
 * the next call. */
enum holder_sighting holder_sample_take(struct holder_sampler *sampler, const struct jvm *jvm, pid_t tid,
                                        struct lock_word word, struct perf_sample *sample);

/* It can be used again afterwards. */
void holder_sampler_free(struct holder_sampler *sampler);
