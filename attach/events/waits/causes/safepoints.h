/* The evidence, beyond a thread's Java frames, that a safepoint holds it. */
#pragma once

#include "attach/events/producer.h"
#include "attach/hotspot/threads/java_threads.h"

#define HELD_PLACES_MAX 8

/* The two innermost frames that a thread has in libjvm.so. */
struct jvm_frames {
    uint64_t inner, outer;
};

/* All zero is a new one. */
struct safepoints {
    struct jvm_frames held[HELD_PLACES_MAX]; /* of threads that a safepoint was proved to hold */
    size_t count;                            /* that were ever learnt */
};

/* Whether the JVM is stopping its threads, or has. Without libjvm.so's symbol table, only a collector's pause
 * shows. */
bool safepoints_is_active(const struct sampled_jvm *jvm, const struct java_threads *threads);

/* A thread on its way back from Object.wait looks like one that still waits, except for its native frames.
 * Those of a safepoint are learnt from other threads, so they need no names. */
void safepoints_learn(struct safepoints *safepoints, const struct walk *walk);
bool safepoints_recognise(const struct safepoints *safepoints, const struct walk *walk);
