/* Sums the time that threads waited for locks by who held them. */
#pragma once

#include "attach/query/samples.h"

/* An stb map. Its names are those of a profile. */
struct holder_sum {
    struct holder_key {
        uint32_t thread, method;
        enum sample_state state; /* STATE_COUNT if the holder is unknown */
    } key;
    double value;
};

struct profile;
struct holder_key holder_key_of(struct profile *profile, const struct sample *sample);
void holder_sums_add(struct profile *profile, const struct sample *sample);

/* An stb array, the longest first. It is empty if no holder is known. */
struct holder_sum *holder_sums_sorted(const struct profile *profile);
