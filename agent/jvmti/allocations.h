/* The callback for SampledObjectAlloc, which JDK 8's headers do not have. */
#pragma once

#include <jvmti.h>

#define EVENT_SAMPLED_OBJECT_ALLOC 86

typedef void JNICALL allocation_callback(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                         jclass class, jlong size);

allocation_callback on_sampled_allocation;
