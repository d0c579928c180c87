/* Writes one map's file. A write can hang for good, on a dead file server, so only the keeper's own thread
 * calls scribe_write. Any thread may watch it, or call it off. */
#pragma once

#include "agent/shared/options.h"
#include "agent/shared/wire.h"

/* Call before scribe_write, in order with scribe_cancel. */
void scribe_prepare(void);

/* On failure status says why. */
int scribe_write(const struct options *options, struct wire_status *status);

/* The write in progress fails with -ECANCELED and publishes nothing, unless it has read the whole table. */
void scribe_cancel(void);

/* When the write in progress began, or last got some bytes into its file. */
uint64_t scribe_last_progress(void);
