/* Has the map file written: on request, at intervals, and at exit. Only a thread of its own touches the file.
 * Any thread but the JVM's event thread may call these, and none waits long for a write that hangs. */
#pragma once

#include "agent/shared/options.h"
#include "agent/shared/wire.h"

/* What the agent does without being asked. Another version of the agent may inherit it, through
 * map_thread_config, as an option list. */
#define MAP_CONFIG_MAX (OPTIONS_PATH_MAX + 256)

/* Takes on the file, style and interval of options. They persist if there is an interval, or with at_exit.
 * That asks for a last map when the JVM ends, even without an interval. */
int map_thread_configure(const struct options *options, bool at_exit);

/* Writes the map that options describe. On failure status says why. */
int map_thread_write(const struct options *options, struct wire_status *status);

/* Writes the map that was last configured, for a data dump request. */
void map_thread_write_configured(void);

/* Writes a map that was borrowed in the configured style again. */
void map_thread_take_back(void);

/* Writes the last map, if one is due, and stops. */
void map_thread_exit(void);

/* Afterwards the table may be freed. */
void map_thread_stop(void);

uint64_t map_thread_interval_ms(void);

/* The persistent configuration as an option list, or an empty one. out holds MAP_CONFIG_MAX bytes. */
void map_thread_config(char *out);
