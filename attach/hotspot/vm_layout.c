#include "attach/hotspot/vm_layout.h"

#include "attach/hotspot/vm_loader.h"

static void load_heaps(struct vm_layout *layout, struct vm_loader *loader)
{
    layout->heap_address = vm_optional(loader, "CodeCache::_heap");
    layout->heaps_address = layout->heap_address < 0 ? vm_required(loader, "CodeCache::_heaps") : VM_MISSING;
    layout->array_length = vm_renamed(loader, "GrowableArrayBase::_len", "GenericGrowableArray::_len");
    layout->array_data = vm_required(loader, "GrowableArray<int>::_data");
    layout->heap_memory = vm_required(loader, "CodeHeap::_memory");
    layout->heap_segment_map = vm_required(loader, "CodeHeap::_segmap");
    layout->heap_segment_bits = vm_required(loader, "CodeHeap::_log2_segment_size");
    layout->space_low = vm_required(loader, "VirtualSpace::_low_boundary");
    layout->space_high = vm_required(loader, "VirtualSpace::_high_boundary");
    layout->space_committed = vm_required(loader, "VirtualSpace::_high");
    layout->block_length = vm_required(loader, "HeapBlock::Header::_length");
    layout->block_size = vm_required_size(loader, "HeapBlock");
    layout->block_used = vm_required(loader, "HeapBlock::Header::_used");
}

static void load_blobs(struct vm_layout *layout, struct vm_loader *loader)
{
    layout->blob_name = vm_required(loader, "CodeBlob::_name");
    layout->blob_size = vm_required(loader, "CodeBlob::_size");
    layout->blob_frame_words = vm_required(loader, "CodeBlob::_frame_size");
    layout->blob_data = vm_required(loader, "CodeBlob::_data_offset");
    layout->blob_code_pointer = vm_optional(loader, "CodeBlob::_code_begin");
    layout->blob_code_offset =
        layout->blob_code_pointer < 0 ? vm_required(loader, "CodeBlob::_code_offset") : VM_MISSING;
    layout->method = vm_renamed(loader, "nmethod::_method", "CompiledMethod::_method");
    layout->compile_id = vm_required(loader, "nmethod::_compile_id");
    layout->tier = vm_required(loader, "nmethod::_comp_level");
    layout->entry_bci = vm_required(loader, "nmethod::_entry_bci");
    layout->osr_entry = vm_required(loader, "nmethod::_osr_entry_point");
    layout->original_pc = vm_required(loader, "nmethod::_orig_pc_offset");
    layout->verified_entry_pointer = vm_optional(loader, "nmethod::_verified_entry_point");
    layout->verified_entry_offset = layout->verified_entry_pointer < 0
                                        ? vm_required(loader, "nmethod::_verified_entry_offset")
                                        : VM_MISSING;
    layout->deopt_pointers[0] = vm_optional(loader, "CompiledMethod::_deopt_handler_begin");
    layout->deopt_pointers[1] = vm_optional(loader, "CompiledMethod::_deopt_mh_handler_begin");
    layout->deopt_offsets[0] = vm_optional(loader, "nmethod::_deopt_handler_entry_offset");
    if (layout->deopt_pointers[0] < 0 && layout->deopt_offsets[0] < 0)
        layout->deopt_offsets[0] =
            vm_renamed(loader, "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset");
    layout->deopt_offsets[1] = vm_optional(loader, "nmethod::_deopt_mh_handler_offset");
    if (layout->deopt_offsets[1] < 0)
        layout->deopt_offsets[1] = vm_optional(loader, "nmethod::_deoptimize_mh_offset");
}

static void load_interpreter(struct vm_layout *layout, struct vm_loader *loader)
{
    layout->call_stub_return_address = vm_required(loader, "StubRoutines::_call_stub_return_address");
    layout->interpreter_address = vm_required(loader, "AbstractInterpreter::_code");
    layout->queue_buffer = vm_required(loader, "StubQueue::_stub_buffer");
    layout->queue_end = vm_required(loader, "StubQueue::_queue_end");
    layout->codelet_size = vm_required(loader, "InterpreterCodelet::_size");
    layout->codelet_description = vm_required(loader, "InterpreterCodelet::_description");
    /* JDK 8 exports neither constant. No JDK exports the method's slot, which follows the last sp's. */
    layout->sender_sp_slot = vm_constant(loader->structs, "frame::interpreter_frame_sender_sp_offset", -1);
    layout->method_slot = vm_constant(loader->structs, "frame::interpreter_frame_last_sp_offset", -2) - 1;
    /* Then come the class, except on JDK 8, the profile, the pool's cache, the locals and the bytecode. */
    layout->has_class_slot = layout->heap_address == VM_MISSING;
    layout->cache_slot = layout->method_slot - 2 - layout->has_class_slot;
    layout->bytecode_slot = layout->cache_slot - 2;

    layout->method_const = vm_required(loader, "Method::_constMethod");
    layout->const_pool = vm_required(loader, "ConstMethod::_constants");
    layout->const_name_index = vm_required(loader, "ConstMethod::_name_index");
    layout->const_words = vm_required(loader, "ConstMethod::_constMethod_size");
    layout->pool_cache = vm_required(loader, "ConstantPool::_cache");
    layout->pool_holder = vm_required(loader, "ConstantPool::_pool_holder");
    layout->pool_length = vm_required(loader, "ConstantPool::_length");
    layout->pool_size = vm_required_size(loader, "ConstantPool");
    layout->class_name = vm_required(loader, "Klass::_name");
    layout->symbol_length = vm_required(loader, "Symbol::_length");
    layout->symbol_body = vm_required(loader, "Symbol::_body");
    layout->collected_heap_address = vm_required(loader, "Universe::_collectedHeap");
    layout->collection_count = vm_required(loader, "CollectedHeap::_total_collections");
    layout->counters_start_address = vm_optional(loader, "PerfMemory::_start");
    layout->counters_top_address = vm_optional(loader, "PerfMemory::_top");
}

static void load_anchors(struct vm_layout *layout, struct vm_loader *loader)
{
    layout->anchor_sp = vm_required(loader, "JavaFrameAnchor::_last_Java_sp");
    layout->anchor_pc = vm_required(loader, "JavaFrameAnchor::_last_Java_pc");
    layout->anchor_fp = vm_optional(loader, "JavaFrameAnchor::_last_Java_fp");
    layout->call_wrapper_anchor = vm_required(loader, "JavaCallWrapper::_anchor");
}

const char *vm_layout_load(struct vm_layout *layout, struct vm_structs *structs)
{
    struct vm_loader loader = { structs, NULL };
    load_heaps(layout, &loader);
    load_blobs(layout, &loader);
    load_interpreter(layout, &loader);
    load_anchors(layout, &loader);
    return loader.missing;
}
