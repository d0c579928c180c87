/* What the kernel lets us sample, found by trying, and how much a recording asks of it. */
#pragma once

#include "attach/events/kernel/rings.h"
#include "attach/events/kernel/source.h"
#include "attach/os/threads.h"

/* Fails, with a remedy, unless we may sample this process. *without_kernel is set if only outside the kernel.
 */
int sampling_limits_check(const struct process *process, bool *without_kernel, struct error *err);

/* Samples a second. */
uint64_t sampling_frequency(const struct sampling *sampling);

/* Opens rings that hold a quarter to half a second of samples, within share bytes for each and what we may
 * lock. Call rings_close in any case. */
int sampling_limits_open_rings(struct rings *rings, const struct sampling *sampling, uint64_t share,
                               struct source_facts *facts, struct error *err);

/* How many threads can each have this many events. Raises our limits. */
size_t sampling_limits_max_threads(size_t events_each);

/* Words for a failure of perf_event_open. */
int sampling_limits_explain(int code, struct error *err);

#define KERNEL_REMEDY                                                                                        \
    "run as root (in a container, with CAP_PERFMON), or `sudo sysctl kernel.perf_event_paranoid=1`"
#define PER_CPU_REMEDY "run as root (in a container, with CAP_PERFMON and CAP_BPF)"
#define LOCKING_REMEDY "raise `ulimit -l`, or run as root (in a container, with CAP_IPC_LOCK)"
#define DESCRIPTORS_REMEDY "raise `ulimit -Hn`"
