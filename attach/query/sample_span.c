#include "attach/query/sample_span.h"

#include <sys/param.h>

#include "agent/shared/clock.h"

struct time_span span_in_recording(struct time_span stored, const struct about *about)
{
    if (!stored.length)
        return stored;
    uint64_t start = stored.start + about->start % MILLISECOND, end = start + stored.length;
    if (about->end)
        end = MIN(end, about->end);
    start = MIN(MAX(start, about->start), end - 1);
    return (struct time_span){ start, end - start };
}

static uint64_t weight_before(uint64_t time, struct time_span span, uint64_t weight)
{
    __extension__ typedef unsigned __int128 product;
    return (uint64_t)(((product)weight * (time - span.start) + span.length / 2) / span.length);
}

uint64_t span_cut(struct time_span *span, uint64_t weight, const struct selection *selection)
{
    const struct time_span whole = *span;
    uint64_t from = MAX(whole.start, selection->from),
             to = MIN(whole.start + whole.length, selection->to ? selection->to : UINT64_MAX);
    if (from >= to)
        return 0;
    *span = (struct time_span){ from, to - from };
    return span->length == whole.length
               ? weight
               : weight_before(to, whole, weight) - weight_before(from, whole, weight);
}
