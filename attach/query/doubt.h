/* The share of a view's samples whose innermost Java frame may not be the true one. */
#pragma once

#include "attach/query/samples.h"

/* All zero is empty. */
struct doubt {
    uint64_t weight, total;
};

static inline void doubt_add(struct doubt *doubt, const struct sample *sample)
{
    doubt->total += sample->weight;
    doubt->weight += sample->is_in_doubt ? sample->weight : 0;
}

/* The sentence with which each view states the share; "" if that rounds to nothing. */
static inline const char *doubt_in_words(struct doubt doubt, char out[TEXT_SIZE])
{
    double percent = doubt.total ? 100.0 * (double)doubt.weight / (double)doubt.total : 0;
    *out = '\0';
    return percent < 0.05 ? out
                          : text_format(out,
                                        "inlining is in doubt for %.1f%%: that time may belong to methods "
                                        "inlined into the ones shown",
                                        percent);
}
