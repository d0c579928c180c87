/* The clock of the samples, for logic that unit tests run on made-up time. */
#pragma once

#include <stdint.h>

struct sample_clock {
    uint64_t (*now)(void);
};

extern const struct sample_clock real_sample_clock;
