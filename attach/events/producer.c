#include "attach/events/producer.h"

#include <sys/param.h>

#include "agent/shared/clock.h"

const struct pace usual_pace = { 40 * MILLISECOND, 2 * MILLISECOND, SECOND, false };

/* With few samples, waking up with cold caches is most of the cost. */
const struct pace always_on_pace = { 100 * MILLISECOND, 20 * MILLISECOND, 30 * SECOND, true };

uint64_t producer_rate(const struct producer_type *type, const struct sampling *sampling)
{
    if (!type->default_rate)
        return sampling->interval ? sampling->interval : type->default_interval;
    return sampling->frequency ? MIN(sampling->frequency, type->rate_max) : type->default_rate;
}
