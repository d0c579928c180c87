/* The callbacks of a recording of allocations. JDK 8's headers do not have SampledObjectAlloc. */
#pragma once

#include <jvmti.h>

#define EVENT_SAMPLED_OBJECT_ALLOC 86

struct vm_allocation {
    JNIEnv *jni;
    jthread thread; /* NULL while it joins the JVM */
    jclass class;
    jobject object;
};

typedef void JNICALL allocation_callback(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                         jclass class, jlong size);

allocation_callback on_sampled_allocation;

void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
