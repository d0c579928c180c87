/* Writes one map's file. A write can hang for good, on a dead file server, so only the map thread
 * calls map_file_write. Any thread may watch it, or call it off. */
#pragma once

#include "agent/shared/options.h"
#include "agent/shared/wire.h"

/* Call before map_file_write, in order with map_file_cancel. */
void map_file_prepare(void);

/* On failure status says why. */
int map_file_write(const struct options *options, struct wire_status *status);

/* The write in progress fails with -ECANCELED and publishes nothing, unless it has read the whole table. */
void map_file_cancel(void);

/* When the write in progress began, or last got some bytes into its file. */
uint64_t map_file_last_progress(void);
