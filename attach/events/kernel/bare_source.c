/* The source for an event whose samples all come from elsewhere. It asks nothing of the kernel. */
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/kernel/source.h"
#include "attach/os/own_limits.h"

#define ROUND_INTERVAL (40 * MILLISECOND)

struct bare_source {
    struct source source;
    struct perf_header header;
    bool is_stopped;
};

static int pass_on(struct source *source, uint64_t now, source_record_handler *take, void *context,
                   struct error *err)
{
    (void)now, (void)take, (void)context, (void)err;
    return !((struct bare_source *)source)->is_stopped;
}

static void stop(struct source *source)
{
    ((struct bare_source *)source)->is_stopped = true;
}

static void close_source(struct source *source)
{
    perf_header_free(source->header);
    free(source);
}

void bare_source_start(struct source **source, const struct source_setup *setup)
{
    struct bare_source *own = must_calloc(1, sizeof(*own));
    own->source = (struct source){ &own->header, .interval = ROUND_INTERVAL, .pass_on = pass_on, .stop = stop,
                                   .close = close_source };
    made_event_describe(setup->sampling->made, &own->header);
    own_priority_raise();
    *source = &own->source;
}
