#include "attach/query/sink_pair.h"

static void begin(void *context, const struct recording *recording)
{
    const struct sink_pair *pair = context;
    for (const struct sample_sink *sink = pair->sinks; sink < pair->sinks + 2; sink++)
        if (sink->begin)
            sink->begin(sink->context, recording);
}

static void take(void *context, const struct sample *sample)
{
    const struct sink_pair *pair = context;
    for (const struct sample_sink *sink = pair->sinks; sink < pair->sinks + 2; sink++)
        if (sink->take)
            sink->take(sink->context, sample);
}

static void end(void *context, const struct recording *recording)
{
    const struct sink_pair *pair = context;
    for (const struct sample_sink *sink = pair->sinks; sink < pair->sinks + 2; sink++)
        if (sink->end)
            sink->end(sink->context, recording);
}

static void forget(void *context)
{
    const struct sink_pair *pair = context;
    for (const struct sample_sink *sink = pair->sinks; sink < pair->sinks + 2; sink++)
        if (sink->forget)
            sink->forget(sink->context);
}

static void take_pause(void *context, const struct selected_pause *pause)
{
    const struct sink_pair *pair = context;
    for (const struct sample_sink *sink = pair->sinks; sink < pair->sinks + 2; sink++)
        if (sink->take_pause)
            sink->take_pause(sink->context, pause);
}

static void take_reading(void *context, const struct gauge_reading *reading)
{
    const struct sink_pair *pair = context;
    for (const struct sample_sink *sink = pair->sinks; sink < pair->sinks + 2; sink++)
        if (sink->take_reading)
            sink->take_reading(sink->context, reading);
}

static void take_segment(void *context, const struct recording *segment, struct time_span span)
{
    const struct sink_pair *pair = context;
    for (const struct sample_sink *sink = pair->sinks; sink < pair->sinks + 2; sink++)
        if (sink->take_segment)
            sink->take_segment(sink->context, segment, span);
}

struct sample_sink sink_pair_sink(struct sink_pair *pair)
{
    /* A reader leaves the timeline unread if nobody wants it. */
    const struct sample_sink *first = &pair->sinks[0], *second = &pair->sinks[1];
    return (struct sample_sink){ begin,
                                 take,
                                 end,
                                 pair,
                                 forget,
                                 first->take_pause || second->take_pause ? take_pause : NULL,
                                 first->take_reading || second->take_reading ? take_reading : NULL,
                                 take_segment,
                                 (!first->take || first->asks_for_frames) &&
                                     (!second->take || second->asks_for_frames) };
}
