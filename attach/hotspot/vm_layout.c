#include "attach/hotspot/vm_layout.h"

struct loader {
    struct vm_structs *structs;
    const char *missing;
};

static int64_t optional(struct loader *loader, const char *name)
{
    return vm_field(loader->structs, name);
}

static int64_t checked(struct loader *loader, int64_t value, const char *name)
{
    if (value < 0)
        loader->missing = name;
    return value;
}

static int64_t required(struct loader *loader, const char *name)
{
    return checked(loader, optional(loader, name), name);
}

static int64_t renamed(struct loader *loader, const char *name, const char *old_name)
{
    return optional(loader, name) >= 0 ? optional(loader, name) : required(loader, old_name);
}

static void load_heaps(struct vm_layout *layout, struct loader *loader)
{
    layout->heap_address = optional(loader, "CodeCache::_heap");
    layout->heaps_address = layout->heap_address < 0 ? required(loader, "CodeCache::_heaps") : VM_MISSING;
    layout->array_length = renamed(loader, "GrowableArrayBase::_len", "GenericGrowableArray::_len");
    layout->array_data = required(loader, "GrowableArray<int>::_data");
    layout->heap_memory = required(loader, "CodeHeap::_memory");
    layout->heap_segment_map = required(loader, "CodeHeap::_segmap");
    layout->heap_segment_bits = required(loader, "CodeHeap::_log2_segment_size");
    layout->space_low = required(loader, "VirtualSpace::_low_boundary");
    layout->space_high = required(loader, "VirtualSpace::_high_boundary");
    layout->block_size = checked(loader, vm_type_size(loader->structs, "HeapBlock"), "HeapBlock");
    layout->block_used = required(loader, "HeapBlock::Header::_used");
}

static void load_blobs(struct vm_layout *layout, struct loader *loader)
{
    layout->blob_name = required(loader, "CodeBlob::_name");
    layout->blob_size = required(loader, "CodeBlob::_size");
    layout->blob_frame_words = required(loader, "CodeBlob::_frame_size");
    layout->blob_data = required(loader, "CodeBlob::_data_offset");
    layout->blob_code_pointer = optional(loader, "CodeBlob::_code_begin");
    layout->blob_code_offset =
        layout->blob_code_pointer < 0 ? required(loader, "CodeBlob::_code_offset") : VM_MISSING;
    layout->tier = required(loader, "nmethod::_comp_level");
    layout->entry_bci = required(loader, "nmethod::_entry_bci");
    layout->osr_entry = required(loader, "nmethod::_osr_entry_point");
    layout->original_pc = required(loader, "nmethod::_orig_pc_offset");
    layout->verified_entry_pointer = optional(loader, "nmethod::_verified_entry_point");
    layout->verified_entry_offset =
        layout->verified_entry_pointer < 0 ? required(loader, "nmethod::_verified_entry_offset") : VM_MISSING;
    layout->deopt_pointers[0] = optional(loader, "CompiledMethod::_deopt_handler_begin");
    layout->deopt_pointers[1] = optional(loader, "CompiledMethod::_deopt_mh_handler_begin");
    layout->deopt_offsets[0] =
        layout->deopt_pointers[0] < 0
            ? renamed(loader, "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset")
            : VM_MISSING;
    layout->deopt_offsets[1] = optional(loader, "nmethod::_deopt_mh_handler_offset");
    if (layout->deopt_offsets[1] < 0)
        layout->deopt_offsets[1] = optional(loader, "nmethod::_deoptimize_mh_offset");
}

static void load_interpreter(struct vm_layout *layout, struct loader *loader)
{
    layout->call_stub_return_address = required(loader, "StubRoutines::_call_stub_return_address");
    layout->interpreter_address = required(loader, "AbstractInterpreter::_code");
    layout->queue_buffer = required(loader, "StubQueue::_stub_buffer");
    layout->queue_end = required(loader, "StubQueue::_queue_end");
    layout->codelet_size = required(loader, "InterpreterCodelet::_size");
    layout->codelet_description = required(loader, "InterpreterCodelet::_description");
    /* JDK 8 exports neither constant. No JDK exports the method's slot, which follows the last sp's. */
    layout->sender_sp_slot = vm_constant(loader->structs, "frame::interpreter_frame_sender_sp_offset", -1);
    layout->method_slot = vm_constant(loader->structs, "frame::interpreter_frame_last_sp_offset", -2) - 1;
    /* Then come the class, except on JDK 8, the profile, the pool's cache, the locals and the bytecode. */
    bool has_class_slot = layout->heap_address == VM_MISSING;
    layout->cache_slot = layout->method_slot - 2 - has_class_slot;
    layout->bytecode_slot = layout->cache_slot - 2;

    layout->method_const = required(loader, "Method::_constMethod");
    layout->const_pool = required(loader, "ConstMethod::_constants");
    layout->const_name_index = required(loader, "ConstMethod::_name_index");
    layout->const_words = required(loader, "ConstMethod::_constMethod_size");
    layout->pool_cache = required(loader, "ConstantPool::_cache");
    layout->pool_holder = required(loader, "ConstantPool::_pool_holder");
    layout->pool_length = required(loader, "ConstantPool::_length");
    layout->pool_size = checked(loader, vm_type_size(loader->structs, "ConstantPool"), "ConstantPool");
    layout->class_name = required(loader, "Klass::_name");
    layout->symbol_length = required(loader, "Symbol::_length");
    layout->symbol_body = required(loader, "Symbol::_body");
    layout->collected_heap_address = required(loader, "Universe::_collectedHeap");
    layout->collection_count = required(loader, "CollectedHeap::_total_collections");
    layout->counters_start_address = optional(loader, "PerfMemory::_start");
    layout->counters_top_address = optional(loader, "PerfMemory::_top");
}

const char *vm_layout_load(struct vm_layout *layout, struct vm_structs *structs)
{
    struct loader loader = { structs, NULL };
    load_heaps(layout, &loader);
    load_blobs(layout, &loader);
    load_interpreter(layout, &loader);
    return loader.missing;
}
