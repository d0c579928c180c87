/* Each thread's count of the bytes that it has allocated. JVMTI does not offer it, so it is read from
 * HotSpot's own structure, at the offsets that libjvm.so exports for debuggers. Nothing is ever written. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/* Before the first event, on a thread that has joined the JVM. self is that thread. */
void counters_learn(JNIEnv *jni, jthread self);
bool counters_are_known(void);

/* Of the calling thread, or of its carrier. 0 unless counters_are_known. */
uint64_t counters_read_own(JNIEnv *jni);

/* What the calling thread has seeded the JVM's heap sampler with. */
uint32_t counters_own_seed(JNIEnv *jni);

/* Of another platform thread, through an empty pipe that does not block. Returns false if it has ended. */
bool counters_read_other(JNIEnv *jni, jthread thread, const int pipe[2], int32_t *tid, uint64_t *allocated);
