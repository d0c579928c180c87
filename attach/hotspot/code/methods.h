/* Names a Method* from a JVM's memory. */
#pragma once

#include "agent/shared/java_name.h"
#include "attach/hotspot/vm_layout.h"

#define SYMBOL_MAX UINT16_MAX

/* The text of a Symbol*, or of the one at this index in a constant pool. out holds SYMBOL_MAX + 1 bytes.
 * Returns the length, which is 0 if that is no symbol. */
size_t symbol_read(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t symbol,
                   char *out);
size_t symbol_read_from_pool(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t pool,
                             uint64_t index, char *out);

/* name holds JAVA_NAME_MAX + 1 bytes. False if what lies at this address is no method. */
bool method_read_name(const struct jvm_memory *memory, const struct vm_layout *layout, uint64_t method,
                      char *name);

/* A Method* can come to mean another method only after its class was unloaded. This is the address of the
 * JVM's 64-bit count of unloaded classes; 0 under -XX:-UsePerfData, or early in its start. */
uint64_t methods_find_unload_count(const struct jvm_memory *memory, const struct vm_layout *layout);

/* Any of these may have unloaded classes. */
uint64_t methods_read_collection_count(const struct jvm_memory *memory, const struct vm_layout *layout);

/* What else of a method its interpreted frames point to. */
struct method_parts {
    uint64_t body, body_size; /* holds the bytecode */
    uint64_t pool_cache;
};

struct method_parts method_read_parts(const struct jvm_memory *memory, const struct vm_layout *layout,
                                      uint64_t method);
