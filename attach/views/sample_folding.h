/* Sums the samples of a recording into a profile, each under its thread. */
#pragma once

#include "attach/recording/recording.h"
#include "attach/views/profile.h"

struct folding_notes {
    uint64_t without_history; /* samples in generated code that only a map file could name */
    uint64_t other_events;    /* samples that were left out, since they count another event than the first */
};

int fold_samples(struct profile *profile, enum side side, struct recording *recording,
                 struct folding_notes *notes, struct error *err);
