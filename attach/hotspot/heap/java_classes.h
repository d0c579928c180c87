/* The name and the fields of a class, by its Klass*. */
#pragma once

#include "attach/hotspot/thread_layout.h"

/* As the JVM has it: "java/lang/Thread", "[B"; "" if it cannot be read. It lasts until the next call. */
const char *java_classes_name(const struct jvm_memory *memory, const struct thread_layout *layout,
                              uint64_t class);

/* The offset of an instance field that class itself declares, or VM_MISSING. From JDK 21 it also finds those
 * that the JVM adds. */
int64_t java_classes_field(const struct jvm_memory *memory, const struct thread_layout *layout,
                           uint64_t class, const char *name);

/* Likewise for a static field, which lies in the class's java.lang.Class. */
int64_t java_classes_static_field(const struct jvm_memory *memory, const struct thread_layout *layout,
                                  uint64_t class, const char *name);
