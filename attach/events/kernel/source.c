#include "attach/events/kernel/source.h"

#include "attach/events/kernel/counted_event.h"

static bool is_default_clock(const struct sampling *sampling)
{
    return !sampling->event && !sampling->perf_options[0];
}

int source_start(struct source **source, const struct source_setup *setup, struct error *err)
{
    if (setup->sampling->is_bare) {
        bare_source_start(source, setup);
        return 0;
    }
    if (is_default_clock(setup->sampling))
        return ring_source_start(source, setup, NULL, err);
    struct counted_event event;
    int rc = counted_event_resolve(&event, setup->sampling) ? ring_source_start(source, setup, &event, err)
                                                            : perf_source_start(source, setup, err);
    counted_event_free(&event);
    return rc;
}

bool source_needs_perf(const struct sampling *sampling)
{
    if (sampling->is_bare || is_default_clock(sampling))
        return false;
    struct counted_event event;
    bool is_counted = counted_event_resolve(&event, sampling);
    counted_event_free(&event);
    return !is_counted;
}
