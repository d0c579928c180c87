#include "attach/record/cpu_meter.h"

void cpu_meter_read(struct cpu_meter *meter, const struct process *process)
{
    if (!process_cpu_time(process, &meter->latest))
        return;
    meter->latest_time = sample_clock_now();
    meter->sampled += meter->sampled_later;
    meter->sampled_later = 0;
    if (!meter->first_time) {
        meter->first = meter->latest;
        meter->first_time = meter->latest_time;
    }
}

void cpu_meter_count(struct cpu_meter *meter, uint64_t time, uint64_t period)
{
    if (meter->first_time && time >= meter->first_time)
        *(time <= meter->latest_time ? &meter->sampled : &meter->sampled_later) += period;
}

void cpu_meter_add_to(const struct cpu_meter *meter, struct cpu_use *sum)
{
    sum->used.user += meter->latest.user - meter->first.user;
    sum->used.system += meter->latest.system - meter->first.system;
    sum->sampled += meter->sampled;
}
