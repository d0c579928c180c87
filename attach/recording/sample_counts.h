/* Counts how many of a recording's samples are named and whole. */
#pragma once

#include "attach/recording/recording.h"

struct sample_counts {
    uint64_t samples, lost;
    uint64_t generated, named; /* samples that fell in generated code, and those of them with a name */
    uint64_t misnamed;         /* samples that the best map gives another name */
    uint64_t broken, truncated, too_deep;
};

/* Also counts the samples of each code in the histories, with those in which it is a caller. depth_limit is
 * the most frames that a stack could have, or 0 for stacks that we walked. */
struct sample_counts sample_counts_take(struct recording *recording, uint64_t depth_limit);
