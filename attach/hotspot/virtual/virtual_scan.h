/* Goes through a JVM's virtual threads in steps, each of which fits between two pauses of a busy collector.
 * No thread comes twice. A listing misses none that lives from its first step to its last. */
#pragma once

#include "attach/hotspot/virtual/virtual_threads.h"

struct virtual_scan;

/* Every thread, with a weight of 1. threads must outlive a scan, and can have several at a time. */
struct virtual_scan *virtual_scan_all(struct virtual_threads *threads);

/* About count threads, chosen at random, each with the inverse of its chance as its weight. If there are no
 * more than that, all of them. The cost does not grow with their number. Only a scan that has ended is a fair
 * sample. */
struct virtual_scan *virtual_scan_sample(struct virtual_threads *threads, size_t count);

/* The one thread with this Java id, such as a lock's owner. It gives up after it has seen about limit others.
 * It needs no search for a thread that it has found lately, or that was read as a lock's owner with a name.
 */
struct virtual_scan *virtual_scan_for(struct virtual_threads *threads, uint64_t java_id, size_t limit);

/* Likewise for several, in at most one pass through all threads. */
struct virtual_scan *virtual_scan_among(struct virtual_threads *threads, const uint64_t *java_ids,
                                        size_t count);

enum scan_step {
    SCAN_GOES_ON,
    SCAN_PAUSED, /* a collector has paused the JVM; call again a little later */
    SCAN_ENDED,
};

/* Reads up to a few hundred threads, in a millisecond or so. *found has *count of them, whatever the result,
 * and lasts until the next call. To keep a thread's chunks, take the array and leave NULL in its place. */
enum scan_step virtual_scan_step(struct virtual_scan *scan, struct virtual_thread **found, size_t *count);

/* What a scan that has ended has left out. */
struct scan_gaps {
    uint64_t untracked; /* threads that the JVM only counts, as with -Djdk.trackAllThreads=false */
    bool is_incomplete; /* others may be missing too: a table could not be read, or is of an unknown kind */
};

struct scan_gaps virtual_scan_gaps(const struct virtual_scan *scan);

void virtual_scan_free(struct virtual_scan *scan); /* accepts NULL */
