/* Finds the thread that holds a monitor. The JVM notes it as a JavaThread, as an address in that thread's
 * stack, as an id from JDK 24, or not at all. */
#pragma once

#include "attach/threads/java_threads.h"

/* Set the first member, and leave the rest zero. It knows the threads that were listed at its first use. */
struct lock_owners {
    struct java_threads *threads;
    struct possible_owner *all;
    struct found_owner *last_found;
};

/* The JavaThread that holds this ObjectMonitor of this object; 0 if none does, or a virtual thread that has
 * no carrier. */
uint64_t lock_owners_find(struct lock_owners *owners, uint64_t monitor, uint64_t object);

void lock_owners_free(struct lock_owners *owners);
