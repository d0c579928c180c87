/* Reads a JVM's memory from outside, guided by the tables of offsets that libjvm.so exports for debuggers.
 * A bad address is a failed read, never a fault, and the JVM is not stopped. */
#pragma once

#include "attach/hotspot/jvm.h"

/* Loads the tables on first use. NULL without permission to read the memory, or if there are no tables. */
struct vm_structs *jvm_structs(struct jvm *jvm);
void vm_structs_free(struct vm_structs *structs); /* accepts NULL */

#define VM_MISSING (-1)

/* Names are like "CodeBlob::_size", "HeapBlock" and "frame::pc_return_offset". */
int64_t vm_field(struct vm_structs *structs, const char *name); /* an offset, or a static's address */
int64_t vm_field_size(struct vm_structs *structs, const char *name);
int64_t vm_type_size(struct vm_structs *structs, const char *name);
int64_t vm_constant(struct vm_structs *structs, const char *name, int64_t fallback);

/* The descriptor of /proc/PID/mem, for these two. */
int vm_memory(const struct vm_structs *structs);

bool vm_read(int memory, uint64_t address, void *out, size_t size);

/* An unsigned number of up to 8 bytes; 0 if it cannot be read. */
uint64_t vm_read_number(int memory, uint64_t address, size_t size);

/* A constant C string, cut to fit; "" if it cannot be read. */
void vm_read_text(struct vm_structs *structs, uint64_t address, char *out, size_t room);

/* The value of a boolean -XX flag: 0, 1, or VM_MISSING if this JVM has no such flag. */
int vm_flag(struct vm_structs *structs, const char *name);
