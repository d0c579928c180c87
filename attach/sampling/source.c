#include "attach/sampling/source.h"

#include "attach/sampling/counted_event.h"

int source_start(struct source **source, const struct source_setup *setup, struct error *err)
{
    if (setup->sampling->is_bare) {
        bare_source_start(source, setup);
        return 0;
    }
    if (!setup->sampling->event && !setup->sampling->perf_options[0])
        return ring_source_start(source, setup, NULL, err);
    struct counted_event event;
    int rc = counted_event_resolve(&event, setup->sampling) ? ring_source_start(source, setup, &event, err)
                                                            : perf_source_start(source, setup, err);
    counted_event_free(&event);
    return rc;
}
