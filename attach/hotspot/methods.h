/* Names a Method* from a JVM's memory. */
#pragma once

#include "agent/shared/java_name.h"
#include "attach/hotspot/vm_layout.h"

/* name holds JAVA_NAME_MAX + 1 bytes. False if what lies at this address is no method. */
bool method_read_name(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t method,
                      char *name);

/* The JVM's count of garbage collections. Only after one can a Method* come to mean another method. */
uint64_t methods_generation(const struct jvm_memory *memory, const struct vm_layout *layout);
