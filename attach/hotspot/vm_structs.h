/* The tables of offsets that libjvm.so exports for debuggers, and the -XX flags that they lead to. */
#pragma once

#include "attach/hotspot/jvm_memory.h"

/* Takes over libjvm, a descriptor or a negative errno; base is where that file is mapped. memory must outlive
 * the result. NULL if the tables cannot be read. */
struct vm_structs *vm_structs_load(const struct jvm_memory *memory, int libjvm, uint64_t base);
void vm_structs_free(struct vm_structs *structs); /* accepts NULL */

#define VM_MISSING (-1)

/* Names are like "CodeBlob::_size", "HeapBlock" and "frame::pc_return_offset". */
int64_t vm_field(struct vm_structs *structs, const char *name); /* an offset, or a static's address */
int64_t vm_type_size(struct vm_structs *structs, const char *name);
int64_t vm_constant(struct vm_structs *structs, const char *name, int64_t fallback);

/* A constant C string, cut to fit; "" if it cannot be read. */
void vm_read_text(struct vm_structs *structs, uint64_t address, char *out, size_t room);

/* The value of a boolean -XX flag: 0, 1, or VM_MISSING if this JVM has no such flag. */
int vm_flag(struct vm_structs *structs, const char *name);

/* Where the value of any -XX flag lies; 0 if this JVM has no such flag. */
uint64_t vm_flag_address(struct vm_structs *structs, const char *name);

/* Frees the copies of the JVM's pages, which a later look-up reads again. */
void vm_structs_trim(struct vm_structs *structs);
