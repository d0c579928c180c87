/* The frames, and the locks, that a virtual thread has left in the heap. */
#pragma once

#include "attach/hotspot/virtual/jdk_objects.h"
#include "attach/hotspot/virtual/virtual_thread.h"

#define CHUNK_LOCKS_MAX 8

/* The innermost chunk of a thread's object, or 0. */
uint64_t stack_chunks_first(const struct jdk_objects *objects, uint64_t thread);

/* Fills in all but the bytes. Its size is 0 if it is empty. False if it is no chunk. */
bool stack_chunks_locate(const struct jdk_objects *objects, uint64_t object, struct stack_chunk *chunk);

/* Adds the chunks from first on to thread, and sets has_all_chunks. */
void stack_chunks_copy(const struct jdk_objects *objects, uint64_t first, struct virtual_thread *thread);

/* From JDK 24: the objects that an unmounted thread locked while nobody waited for them. Returns their
 * number. */
size_t stack_chunks_locks(const struct jdk_objects *objects, uint64_t first, uint64_t locks[CHUNK_LOCKS_MAX]);
