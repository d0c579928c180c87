/* Finds the thread that holds a monitor. The JVM notes it as a JavaThread, as an address in that thread's
 * stack, as an id from JDK 24, or not at all. */
#pragma once

#include "attach/hotspot/threads/java_threads.h"

/* Values of a monitor's field for the owner that stand for no thread. */
enum { NO_OWNER, ANONYMOUS_OWNER, BEING_DEFLATED };

/* Set the first member, and leave the rest zero. */
struct lock_owners {
    struct java_threads *threads;
    bool avoids_searches; /* finds only the owners for which it need not read many threads */
    struct possible_owner *all;
    struct found_owner *last_found;
};

/* The JavaThread that holds this ObjectMonitor of this object; 0 if none does, or a virtual thread that has
 * no carrier. */
uint64_t lock_owners_find(struct lock_owners *owners, uint64_t monitor, uint64_t object);

/* The same, for a value of its field for the owner that has just been read. */
uint64_t lock_owners_decode(struct lock_owners *owners, uint64_t monitor, uint64_t owner, uint64_t object);

/* From JDK 24: whether that value is a Java id. */
bool lock_owners_is_id(const struct lock_owners *owners, uint64_t owner);

/* The platform thread with this id, or 0. It reads only the threads that are new to it. */
uint64_t lock_owners_find_id(struct lock_owners *owners, uint64_t id);

/* For a java_heap_reader: the Java id of the holder if that is a virtual thread, and otherwise 0. thread is
 * what lock_owners_decode gave for owner. The JVM does not note a virtual thread that locked the object
 * before anyone waited, and has unmounted since; virtual_threads_holder finds that one. */
uint64_t lock_owners_virtual_id(const struct lock_owners *owners, uint64_t owner, uint64_t thread);

/* Where no owner was found, whether asking again may help. Generational ZGC renews the addresses in a
 * thread's short list of locked objects some time after it has moved them. */
bool lock_owners_may_lag(const struct lock_owners *owners, uint64_t monitor);

/* Makes it forget which owners it has given up on. */
void lock_owners_retry(struct lock_owners *owners);

void lock_owners_free(struct lock_owners *owners);
