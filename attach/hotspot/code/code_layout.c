#include "attach/hotspot/code/code_layout.h"

#include "attach/base/collections.h"
#include "attach/hotspot/vm_loader.h"
#include "attach/os/symbols/elf_file.h"

static void load_debug_data(struct code_layout *layout, struct vm_loader *loader)
{
    layout->records_offset = vm_required(loader, "nmethod::_scopes_pcs_offset");
    layout->scopes_pointer = vm_optional(loader, "CompiledMethod::_scopes_data_begin");
    layout->scopes_offset =
        layout->scopes_pointer < 0 ? vm_required(loader, "nmethod::_scopes_data_offset") : VM_MISSING;
    layout->fixed_data_pointer = vm_optional(loader, "nmethod::_immutable_data");
    layout->changing_data_pointer = vm_optional(loader, "CodeBlob::_mutable_data");
    if (layout->fixed_data_pointer < 0)
        layout->records_end_offset = vm_required(loader, "nmethod::_dependencies_offset");
    else
        layout->fixed_data_size = vm_required(loader, "nmethod::_immutable_data_size");
    if (layout->changing_data_pointer < 0) {
        layout->methods_offset = vm_required(loader, "nmethod::_metadata_offset");
    } else {
        layout->changing_data_size = vm_required(loader, "CodeBlob::_mutable_data_size");
        layout->relocations_size = vm_required(loader, "CodeBlob::_relocation_size");
    }
    layout->record_size = vm_required_size(loader, "PcDesc");
    layout->record_pc = vm_required(loader, "PcDesc::_pc_offset");
    layout->record_scope = vm_required(loader, "PcDesc::_scope_decode_offset");
    /* Both changed in JDK 20. */
    layout->avoids_zero_bytes = vm_optional(loader, "nmethod::_stack_traversal_mark") < 0;
}

static void load_methods(struct code_layout *layout, struct vm_loader *loader)
{
    layout->const_size = vm_required_size(loader, "ConstMethod");
    layout->const_flags = vm_renamed(loader, "ConstMethod::_flags._flags", "ConstMethod::_flags");
    layout->const_code_size = vm_required(loader, "ConstMethod::_code_size");
    layout->const_signature_index = vm_required(loader, "ConstMethod::_signature_index");
    layout->pool_source_index = vm_optional(loader, "ConstantPool::_source_file_name_index");
    layout->class_source_index = layout->pool_source_index < 0
                                     ? vm_required(loader, "InstanceKlass::_source_file_name_index")
                                     : VM_MISSING;
    layout->class_pool = vm_required(loader, "InstanceKlass::_constants");
    layout->class_debug_extension = vm_optional(loader, "InstanceKlass::_source_debug_extension");
    layout->class_methods = vm_optional(loader, "InstanceKlass::_methods");
}

static void find_variables(struct code_layout *layout, int libjvm, uint64_t base)
{
    static const char *const names[] = { "_ZN12StubCodeDesc5_listE", "_ZN11VtableStubs6_tableE",
                                         "_ZN14NMethodSweeper11_traversalsE", "_ZN9CodeCache9_gc_epochE",
                                         "_ZN20SafepointSynchronize6_stateE" };
    uint64_t values[COUNT_OF(names)] = { 0 };
    struct elf_file file;
    if (elf_file_open(&file, libjvm) == 0)
        elf_file_find_symbols(&file, names, values, COUNT_OF(names));
    elf_file_close(&file);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] += values[i] ? base : 0;
    layout->stub_list = values[0];
    layout->dispatch_stub_table = values[1];
    layout->cleaning_cycles = values[2] ? values[2] : values[3];
    layout->safepoint_state = values[4];
}

const char *code_layout_load(struct code_layout *layout, struct vm_structs *structs, int libjvm,
                             uint64_t base)
{
    struct vm_loader loader = { structs };
    *layout = (struct code_layout){ .instruction_set = OWN_INSTRUCTION_SET };
    load_debug_data(layout, &loader);
    load_methods(layout, &loader);
    find_variables(layout, libjvm, base);
    return loader.missing;
}
