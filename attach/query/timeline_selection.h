/* Which of a recording's pauses and readings a view gets. */
#pragma once

#include "attach/store/selection.h"
#include "attach/store/timeline.h"

#define LOST_TIMELINE_CAVEAT "some pauses and gauges are missing, as the file `timeline` is absent or damaged"

/* Whether the selection has the pause's JVM and a part of its time. *length is then that part. */
bool timeline_selects_pause(const struct selection *selection, const struct jvm_pause *pause,
                            uint64_t *length);

bool timeline_selects_reading(const struct selection *selection, const struct gauge_reading *reading);
