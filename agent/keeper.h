/* Has the map file written: on request, at intervals, and at exit. Only a thread of its own touches the file.
 * Any thread but the JVM's event thread may call these, and none waits long for a write that hangs. */
#pragma once

#include "agent/shared/options.h"
#include "agent/shared/wire.h"

/* What the agent does without being asked. Another version of the agent may inherit it, through
 * keeper_orders, as an option list. */
#define KEEPER_ORDERS_MAX (OPTIONS_PATH_MAX + 256)

/* Takes on the file, style and interval of options as far as they are standing orders. at_exit asks for a
 * last map when the JVM ends, even without an interval. */
int keeper_configure(const struct options *options, bool at_exit);

/* Writes the map that options describe. On failure status says why. */
int keeper_write(const struct options *options, struct wire_status *status);

/* Writes the map that was last configured, for a data dump request. */
void keeper_write_configured(void);

/* Writes a map that was borrowed in the style of the orders again. */
void keeper_take_back(void);

/* Writes the last map, if one is due, and stops. */
void keeper_exit(void);

/* Afterwards the table may be freed. */
void keeper_stop(void);

uint64_t keeper_interval_ms(void);

/* The standing orders as an option list, or an empty one. out holds KEEPER_ORDERS_MAX bytes. */
void keeper_orders(char *out);
