/* Where a JVM keeps what names its code, beyond what a stack walk needs. */
#pragma once

#include "agent/shared/instructions.h"
#include "attach/hotspot/vm_structs.h"

/* Offsets, except where the name says otherwise. */
struct code_layout {
    /* A compiled method's debug data: records by pc, the scopes that they point to, and the Method* table.
     * Until JDK 22 they lie in the blob, and then in memory of their own. */
    int64_t records_offset, records_end_offset;
    int64_t scopes_offset, scopes_pointer; /* alternatives */
    int64_t methods_offset;
    int64_t fixed_data_pointer, fixed_data_size, changing_data_pointer, changing_data_size, relocations_size;
    int64_t record_size, record_pc, record_scope;
    bool avoids_zero_bytes; /* in compressed numbers */
    enum instruction_set instruction_set;

    int64_t const_size, const_flags, const_code_size, const_signature_index;
    int64_t pool_source_index, class_source_index, class_pool; /* the first, or else the other two */
    int64_t class_debug_extension, class_methods;              /* either may be missing */

    /* Addresses from libjvm.so's symbol table, or 0. The last counts up twice before running code can be
     * freed. */
    uint64_t stub_list, dispatch_stub_table, cleaning_cycles;
    uint64_t safepoint_state; /* not 0 while the JVM stops its threads */
};

/* Takes over libjvm, a descriptor or a negative errno, which is mapped at base. Returns NULL, or the name of
 * something that this JVM does not export. */
const char *code_layout_load(struct code_layout *layout, struct vm_structs *structs, int libjvm,
                             uint64_t base);
