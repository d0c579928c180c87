/* The agent's one table, and the lock around it. Any thread may call any of these. The lock is never held
 * across a call into the JVM or a write. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/map_writer.h"
#include "agent/shared/wire.h"

/* Starts keeping what style needs, besides what is kept already. A memory_cap of 0 leaves the cap as it is.
 * Returns true if the code that exists has to be replayed. */
bool table_start(const struct style *style, uint64_t memory_cap);

/* Follows each table_start, and its replay if it asked for one. */
void table_end_replay(void);

/* Frees the table. Events that are still running add nothing. */
void table_stop(void);

/* Returns false, and adds nothing, if inline ranges are wanted. Then call table_add_method. */
bool table_add_plain_method(uint64_t method_id, uint64_t start, uint32_t size);
/* tree is NULL if the inline ranges could not be read. */
void table_add_method(uint64_t method_id, uint64_t start, uint32_t size, const struct inlining *tree);
void table_add_stub(const char *name, size_t name_size, uint64_t start, uint32_t size, uint64_t replay);

/* -ECANCELED if lines may be missing, as a lower cap has emptied the table for a replay. */
int table_write(const struct style *style, enum map_parts parts, map_sink *sink, void *context);
uint64_t table_changes(void);
void table_describe(struct wire_status *status);
