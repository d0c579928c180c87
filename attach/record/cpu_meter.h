/* Compares the CPU time that a process has used with the time that its samples stand for. A process can
 * vanish at any moment, so both count up to the latest reading. */
#pragma once

#include "attach/os/process.h"

struct cpu_use {
    struct cpu_time used;
    uint64_t sampled;
};

/* All zero until the first reading. */
struct cpu_meter {
    struct cpu_time first, latest;
    uint64_t first_time, latest_time;
    uint64_t sampled, sampled_later;
};

void cpu_meter_read(struct cpu_meter *meter, const struct process *process);
void cpu_meter_count(struct cpu_meter *meter, uint64_t time, uint64_t period);
void cpu_meter_add_to(const struct cpu_meter *meter, struct cpu_use *sum);
