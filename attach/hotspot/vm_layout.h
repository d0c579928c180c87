/* Where a JVM keeps what a stack walk needs, taken from the tables that it exports. */
#pragma once

#include "attach/hotspot/vm_structs.h"

/* Offsets, except where the name says otherwise. Of two that are alternatives, one is VM_MISSING. */
struct vm_layout {
    int64_t heap_address, heaps_address; /* alternatives */
    int64_t array_length, array_data;
    int64_t heap_memory, heap_segment_map, heap_segment_bits, space_low, space_high, space_committed;
    int64_t block_size, block_length, block_used;

    int64_t blob_name, blob_size, blob_frame_words, blob_data;
    int64_t blob_code_pointer, blob_code_offset; /* alternatives */
    int64_t method, compile_id, tier, entry_bci, osr_entry, original_pc;
    int64_t verified_entry_pointer, verified_entry_offset; /* alternatives */
    int64_t deopt_pointers[2], deopt_offsets[2];           /* alternatives; ordinary and method handle */

    int64_t call_stub_return_address, interpreter_address;
    int64_t queue_buffer, queue_end, codelet_size, codelet_description;
    int64_t sender_sp_slot, method_slot, cache_slot, bytecode_slot; /* in words from the frame pointer */
    bool has_class_slot;

    int64_t anchor_sp, anchor_pc, anchor_fp; /* the last may be VM_MISSING */
    int64_t call_wrapper_anchor;

    int64_t method_const, const_pool, const_name_index, const_words, pool_holder, pool_cache, pool_length,
        pool_size;
    int64_t class_name, symbol_length, symbol_body;
    int64_t collected_heap_address, collection_count;
    int64_t counters_start_address, counters_top_address; /* either may be VM_MISSING */
};

/* Returns NULL, or the name of something that this JVM does not export. */
const char *vm_layout_load(struct vm_layout *layout, struct vm_structs *structs);
