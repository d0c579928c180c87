/* Reads many objects with few system calls, and proves each reading. It copies the JVM's memory in small
 * blocks, and logs which bytes were used. At the end it copies the blocks again. A run of reads whose bytes
 * were the same both times, with no collection between, shows one instant. */
#pragma once

#include "attach/hotspot/heap/java_heap.h"

struct heap_snapshot;

/* A run of reads, between two marks. */
struct read_span {
    size_t from, to;
};

/* live must outlive the result. */
struct heap_snapshot *heap_snapshot_create(const struct java_heap *live);
void heap_snapshot_free(struct heap_snapshot *snapshot); /* accepts NULL */

/* It reads through the snapshot. Reads fail after some megabytes, or a million of them, which bounds all
 * work. */
const struct java_heap *heap_snapshot_heap(const struct heap_snapshot *snapshot);

/* Forgets all. False if a collector has paused the JVM. */
bool heap_snapshot_begin(struct heap_snapshot *snapshot);

/* A hint: these bytes are copied together with the next that a read has to wait for. */
void heap_snapshot_want(struct heap_snapshot *snapshot, uint64_t address, size_t size);

size_t heap_snapshot_mark(const struct heap_snapshot *snapshot);
struct read_span heap_snapshot_since(const struct heap_snapshot *snapshot, size_t mark);

/* Takes the reads since this mark out of the log: they need no proof. */
void heap_snapshot_drop(struct heap_snapshot *snapshot, size_t mark);

/* Makes the second copy. False if there has been a collection, so that nothing counts. */
bool heap_snapshot_end(struct heap_snapshot *snapshot);

/* After the end: whether each of these reads succeeded, and would have given the same again. */
bool heap_snapshot_proves(const struct heap_snapshot *snapshot, struct read_span span);
