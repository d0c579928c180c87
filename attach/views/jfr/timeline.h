/* Pauses and gauges as events. */
#pragma once

#include "attach/views/jfr/constants.h"

/* number is new for each pause. It is what joins the JDK's events of one safepoint or collection. */
void jfr_add_pause(struct jfr_constants *constants, const struct selected_pause *selected, uint32_t number);

/* The JDK's gauges do not say whose they are, so only the one JVM of a file gets those too. */
void jfr_add_reading(struct jfr_chunk *chunk, const struct gauge_reading *reading, bool is_only_jvm);
