#include "attach/hotspot/thread_layout.h"

#include "attach/hotspot/vm_loader.h"

#define REQUIRED(...) vm_first_of(loader, (const char *const[]){ __VA_ARGS__, NULL })
#define OPTIONAL(name) vm_optional(loader, name)
#define KNOWN_CLASS(name)                                                                                    \
    REQUIRED("vmClasses::_klasses[static_cast<int>(vmClassID::" name "_klass_knum)]",                        \
             "SystemDictionary::_well_known_klasses[SystemDictionary::" name "_klass_knum]")

static void load_list(struct thread_layout *layout, struct vm_loader *loader)
{
    layout->first_thread_address = OPTIONAL("Threads::_thread_list");
    layout->list_address = VM_MISSING;
    if (layout->first_thread_address == VM_MISSING) {
        layout->list_address = REQUIRED("ThreadsSMRSupport::_java_thread_list");
        layout->list_length = REQUIRED("ThreadsList::_length");
        layout->list_threads = REQUIRED("ThreadsList::_threads");
    } else {
        layout->next_thread = REQUIRED("JavaThread::_next");
    }
    layout->thread_count_address = REQUIRED("Threads::_number_of_threads");
    layout->thread_object = REQUIRED("JavaThread::_threadObj");
    layout->os_thread = REQUIRED("Thread::_osthread", "JavaThread::_osthread");
    layout->os_thread_id = REQUIRED("OSThread::_thread_id");
    layout->has_handles = OPTIONAL("OopHandle::_obj") != VM_MISSING;
}

static void load_states(struct thread_layout *layout, struct vm_loader *loader)
{
    layout->stack_base = REQUIRED("JavaThread::_stack_base", "Thread::_stack_base");
    layout->stack_size = REQUIRED("JavaThread::_stack_size", "Thread::_stack_size");
    layout->anchor = REQUIRED("JavaThread::_anchor");
    layout->vm_state = REQUIRED("JavaThread::_thread_state");
    layout->in_java_state = vm_constant(loader->structs, "_thread_in_Java", 8);
    layout->in_native_state = vm_constant(loader->structs, "_thread_in_native", 4);
    layout->blocked_state = vm_constant(loader->structs, "_thread_blocked", 10);
    /* JDK 8 exports only the field that follows it. */
    int64_t interrupted = OPTIONAL("OSThread::_interrupted");
    layout->os_state = interrupted >= 4 ? interrupted - 4 : OPTIONAL("OSThread::_state");
    layout->thread_size = vm_type_size(loader->structs, "JavaThread");
    layout->pending_monitor =
        REQUIRED("JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor");
    layout->waiting_monitor =
        REQUIRED("JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor");
    layout->monitor_object = REQUIRED("ObjectMonitor::_object");
    layout->monitor_owner = REQUIRED("ObjectMonitor::_owner");
    layout->owner_id = OPTIONAL("JavaThread::_monitor_owner_id");
    layout->stack_locker = OPTIONAL("ObjectMonitor::_stack_locker");
    layout->virtual_thread = OPTIONAL("JavaThread::_vthread");
    int64_t lock_stack = OPTIONAL("JavaThread::_lock_stack");
    layout->lock_stack_top = lock_stack < 0 ? VM_MISSING : lock_stack + REQUIRED("LockStack::_top");
    layout->lock_stack_base = lock_stack < 0 ? VM_MISSING : lock_stack + REQUIRED("LockStack::_base[0]");
}

static void load_classes(struct thread_layout *layout, struct vm_loader *loader)
{
    layout->thread_class_address = KNOWN_CLASS("Thread");
    layout->string_class_address = KNOWN_CLASS("String");
    layout->class_super = REQUIRED("Klass::_super");
    layout->class_layout = REQUIRED("Klass::_layout_helper");
    layout->class_pool = REQUIRED("InstanceKlass::_constants");
    layout->mirror_class_address = REQUIRED("java_lang_Class::_klass_offset");
    layout->class_mirror = OPTIONAL("Klass::_java_mirror");
    layout->init_state = OPTIONAL("InstanceKlass::_init_state");
    layout->init_thread = OPTIONAL("InstanceKlass::_init_thread");
    layout->being_initialised = vm_constant(loader->structs, "InstanceKlass::being_initialized", VM_MISSING);
    layout->initialised = vm_constant(loader->structs, "InstanceKlass::fully_initialized", VM_MISSING);
    layout->class_loader_data = OPTIONAL("Klass::_class_loader_data");
    layout->first_class = OPTIONAL("ClassLoaderData::_klasses");
    layout->next_class = OPTIONAL("Klass::_next_link");
    layout->vm_symbols_address = OPTIONAL("Symbol::_vm_symbols[0]");
    layout->has_init_monitors = vm_constant(loader->structs, "InstanceKlass::being_linked", VM_MISSING) >= 0;
    layout->field_array = OPTIONAL("InstanceKlass::_fields");
    layout->field_stream = VM_MISSING;
    if (layout->field_array == VM_MISSING)
        layout->field_stream = REQUIRED("InstanceKlass::_fieldinfo_stream");
    else
        layout->field_count = REQUIRED("InstanceKlass::_java_fields_count");
}

static void load_heap(struct thread_layout *layout, struct vm_loader *loader)
{
    layout->has_narrow_references = vm_flag(loader->structs, "UseCompressedOops") == 1;
    /* JDK 27 always has them, and no flag. */
    layout->has_narrow_classes = vm_flag(loader->structs, "UseCompressedClassPointers") != 0;
    layout->has_compact_headers = vm_flag(loader->structs, "UseCompactObjectHeaders") == 1;
    layout->reference_base_address =
        REQUIRED("CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base");
    layout->reference_shift_address = REQUIRED("CompressedOops::_shift", "CompressedOops::_narrow_oop._shift",
                                               "Universe::_narrow_oop._shift");
    layout->class_base_address =
        REQUIRED("CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base",
                 "Universe::_narrow_klass._base");
    layout->class_shift_address =
        REQUIRED("CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift",
                 "Universe::_narrow_klass._shift");
    layout->is_collecting = REQUIRED("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active");
}

/* JDK 21 has both kinds of ZGC, and there the older one's names begin with X. */
#define OLDER_Z(name) REQUIRED("X" name, "Z" name)

static void load_z(struct z_layout *z, struct vm_loader *loader)
{
    z->globals_address = OLDER_Z("GlobalsForVMStructs::_instance_p");
    z->good_mask =
        REQUIRED("XGlobalsForVMStructs::_XAddressGoodMask", "ZGlobalsForVMStructs::_ZAddressGoodMask");
    z->bad_mask =
        REQUIRED("XGlobalsForVMStructs::_XAddressBadMask", "ZGlobalsForVMStructs::_ZAddressBadMask");
    z->stale_mask =
        REQUIRED("XGlobalsForVMStructs::_XAddressWeakBadMask", "ZGlobalsForVMStructs::_ZAddressWeakBadMask");
    z->heap = OLDER_Z("CollectedHeap::_heap");
    z->page_forwarding = OPTIONAL("ZPage::_forwarding");
    if (z->page_forwarding != VM_MISSING) {
        z->forwarding_table = REQUIRED("ZHeap::_pagetable");
        z->table_map = REQUIRED("ZAddressRangeMapForPageTable::_map");
        z->page_table_size = REQUIRED("ZForwardingTable::_size");
        z->small_shift = REQUIRED("ZGlobalsForVMStructs::_ZObjectAlignmentSmallShift");
        return;
    }
    z->forwarding_table = OLDER_Z("Heap::_forwarding_table");
    z->table_map = OLDER_Z("GranuleMapForForwarding::_map");
    z->forwarding_start = OLDER_Z("Forwarding::_virtual");
    z->forwarding_shift = OLDER_Z("Forwarding::_object_alignment_shift");
    z->forwarding_length = OLDER_Z("Forwarding::_entries");
    z->forwarding_size = vm_required_size(
        loader, OPTIONAL("XForwarding::_entries") == VM_MISSING ? "ZForwarding" : "XForwarding");
}

static void load_generational_z(struct z_layout *z, struct vm_loader *loader)
{
    z->globals_address = REQUIRED("ZGlobalsForVMStructs::_instance_p");
    z->good_mask = REQUIRED("ZGlobalsForVMStructs::_ZPointerLoadGoodMask");
    z->offset_mask = REQUIRED("ZGlobalsForVMStructs::_ZAddressOffsetMask");
    z->heap = REQUIRED("ZCollectedHeap::_heap");
    z->heap_size = vm_required_size(loader, "ZCollectedHeap");
    z->page_allocator = REQUIRED("ZHeap::_page_allocator");
    z->page_table = REQUIRED("ZHeap::_page_table");
    z->table_map = REQUIRED("ZGranuleMapForForwarding::_map");
    z->page_forwarding = VM_MISSING;
    z->forwarding_start = REQUIRED("ZForwarding::_virtual");
    z->forwarding_shift = REQUIRED("ZForwarding::_object_alignment_shift");
    z->forwarding_length = REQUIRED("ZForwarding::_entries");
    z->forwarding_size = vm_required_size(loader, "ZForwarding");
}

static enum collector collector_of(struct vm_structs *structs)
{
    if (vm_flag(structs, "UseShenandoahGC") == 1)
        return COLLECTOR_SHENANDOAH;
    if (vm_flag(structs, "UseZGC") != 1)
        return COLLECTOR_PAUSING;
    bool has_generations = vm_field(structs, "ZGlobalsForVMStructs::_ZPointerLoadGoodMask") != VM_MISSING;
    return has_generations && vm_flag(structs, "ZGenerational") != 0 ? COLLECTOR_GENERATIONAL_Z : COLLECTOR_Z;
}

const char *thread_layout_load(struct thread_layout *layout, struct vm_structs *structs)
{
    struct vm_loader loader = { structs, NULL };
    *layout = (struct thread_layout){ .collector = collector_of(structs) };
    loader.missing = vm_layout_load(&layout->vm, structs);
    load_list(layout, &loader);
    load_states(layout, &loader);
    load_classes(layout, &loader);
    load_heap(layout, &loader);
    if (layout->collector == COLLECTOR_Z)
        load_z(&layout->z, &loader);
    if (layout->collector == COLLECTOR_GENERATIONAL_Z)
        load_generational_z(&layout->z, &loader);
    return loader.missing;
}
