/* Writes a table as a perf map: START SIZE NAME, in bare hex. */
#pragma once

#include <pthread.h>

#include "agent/shared/style.h"
#include "agent/shared/symtab.h"

/* A longer chain of inlined frames is written as ROOT->...->(ellipsis)->LEAF. */
#define INLINE_CHAIN_MAX 65536

/* Where the parts of a map end. */
enum map_parts {
    MAP_ALIGNED_PARTS, /* anywhere; this is faster for a file, which counts only once it is whole */
    MAP_WHOLE_LINES,   /* for a reader who keeps what has come, should the rest fail */
};

/* Takes the next part of the map. Returns 0 or a negative errno. */
typedef int map_sink(void *context, const char *bytes, size_t size);

/* lock, unless NULL, guards tab. It is held while a buffer is filled, never while the sink runs. The map is
 * sorted and disjoint even if the table changes in between. */
int map_write(struct symtab *tab, pthread_mutex_t *lock, const struct style *style, enum map_parts parts,
              map_sink *sink, void *context);

/* A sink whose context points to a file descriptor. */
int map_sink_fd(void *context, const char *bytes, size_t size);
