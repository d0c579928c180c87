/* A JVM's virtual threads, from JDK 21, read from outside with no attach and no pause. Nothing here sleeps.
 */
#pragma once

#include "attach/hotspot/virtual/virtual_thread.h"

struct virtual_threads;

/* It reads nothing yet, and works for any JDK. threads must outlive the result. */
struct virtual_threads *virtual_threads_create(struct java_threads *threads);
void virtual_threads_free(struct virtual_threads *threads); /* accepts NULL */

/* False if the JVM has never made a virtual thread. After the first call this takes at most one read. */
bool virtual_threads_exist(struct virtual_threads *threads);

enum virtual_mount {
    MOUNT_NONE,
    MOUNT_FOUND,
    MOUNT_UNSURE, /* a collector has paused the JVM, or the carrier has changed threads meanwhile */
};

enum virtual_detail {
    VIRTUAL_NAME_ONLY, /* the id, the name and the carrier */
    VIRTUAL_ALL,       /* also the state and the lock */
};

/* The virtual thread on this JavaThread. It has no chunks, and so nothing to free; carrier_reader.h reads
 * those. */
enum virtual_mount virtual_threads_mounted(struct virtual_threads *threads, uint64_t carrier,
                                           enum virtual_detail detail, struct virtual_thread *thread);

/* The number of carriers that the scheduler of this JavaThread aims to have; 0 if that cannot be read. */
uint32_t virtual_threads_parallelism(struct virtual_threads *threads, uint64_t carrier);

/* From JDK 24, a monitor does not note its holder if that is a virtual thread which locked it before anyone
 * waited. This finds such a holder, if it is unmounted and a scan has come across it. A listing comes across
 * all, and after a miss the samples search a little each. monitor is an ObjectMonitor. */
bool virtual_threads_holder(struct virtual_threads *threads, uint64_t monitor, struct virtual_owner *owner);

/* For a platform thread that is parked on a lock with this word: its owner, if that is a virtual thread.
 * virtual_scan_for then needs no search for it. */
bool virtual_threads_lock_owner(struct virtual_threads *threads, struct lock_word word,
                                struct virtual_owner *owner);
