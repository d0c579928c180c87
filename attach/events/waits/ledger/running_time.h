/* The part of a thread's ledger for its time on a CPU, which the samples of the kernel's clock share. */
#pragma once

#include "attach/events/waits/ledger/ledger_output.h"

/* All zero is an empty one. */
struct running_time {
    uint64_t time, since;         /* what has been counted, and not yet written */
    struct clock_sample *samples; /* an stb array: those that will share it */
    struct kept_stack last;       /* of the latest sample */
};

/* The scheduler has counted this much since the look before. */
void running_time_count(struct running_time *running, uint64_t time, uint64_t since);

/* For a sample of the clock, with its finished chain. */
void running_time_add_sample(struct running_time *running, const struct raw_sample *sample);

/* Writes the time once enough samples have come, or with is_final, now. */
void running_time_write(struct running_time *running, struct ledger_output *output, bool is_final);

/* For a sample that no count covers, as of a thread that has no ledger. It keeps its own weight. */
void running_time_write_uncounted(struct ledger_sink *sink, const struct raw_sample *sample);

/* For time that a thread is estimated to have run before its first look, or after its last. */
void running_time_estimate(struct ledger_output *output, uint64_t time, struct time_span span,
                           const struct kept_stack *seen);

/* For a thread that has ended, after the final write. */
void running_time_close(struct running_time *running, const struct ledger_output *output);
