/* Makes the samples of wall and lock for one JVM, without sending it anything. The time that threads wait
 * comes from looks at /proc and at their stacks, the time that they run from the kernel's clock, and the time
 * that they wait for a CPU from the scheduler's counts. */
#pragma once

#include "attach/events/kernel/source.h"
#include "attach/record/made_samples.h"

/* jvm has a java_process. The arguments must outlive the result. */
struct wait_sampler *wait_sampler_create(const struct sampling *sampling, struct recorded_jvm *jvm,
                                         struct stack_rewriter *rewriter, struct made_samples *made);

/* Looks at the threads that are due. Call it at the sampling's frequency. */
void wait_sampler_look(struct wait_sampler *sampler);

/* By how much a sample's time can lie before that of an earlier one. */
uint64_t wait_sampler_lag(const struct wait_sampler *sampler);

/* For a sample of the clock, with its finished chain. */
void wait_sampler_take_running(struct wait_sampler *sampler, const struct perf_sample *sample);

/* Whether the kernel has kept its stacks from us. */
bool wait_sampler_lacks_kernel(const struct wait_sampler *sampler);

/* Counts the waits that have not ended up to time, where the JVM's next sampler takes up, and frees sampler.
 * Accepts NULL. */
void wait_sampler_finish(struct wait_sampler *sampler, uint64_t time);
