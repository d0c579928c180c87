#include "attach/sampling/source.h"

int source_start(struct source **source, const struct source_setup *setup, struct error *err)
{
    bool needs_perf = setup->sampling->event || setup->sampling->perf_options[0];
    return (needs_perf ? perf_source_start : ring_source_start)(source, setup, err);
}
