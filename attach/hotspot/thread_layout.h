/* Where a JVM keeps its threads, and what it takes to read their objects, from the tables that it exports. */
#pragma once

#include "attach/hotspot/vm_layout.h"

enum collector {
    COLLECTOR_PAUSING, /* moves objects only while the application is paused */
    COLLECTOR_SHENANDOAH,
    COLLECTOR_Z,
    COLLECTOR_GENERATIONAL_Z,
};

struct z_layout {
    int64_t globals_address, good_mask, bad_mask, stale_mask, offset_mask, small_shift;
    int64_t heap, heap_size, page_allocator, page_table, forwarding_table, table_map;
    int64_t page_forwarding, page_table_size; /* JDK 11 keeps a table in each page */
    int64_t forwarding_start, forwarding_shift, forwarding_length, forwarding_size;
};

/* Offsets, except where the name says otherwise. Of two that are alternatives, one is VM_MISSING. */
struct thread_layout {
    struct vm_layout vm;

    int64_t first_thread_address, list_address; /* alternatives */
    int64_t thread_count_address, next_thread, list_length, list_threads;
    int64_t thread_object, os_thread, os_thread_id;
    bool has_handles; /* a thread and a monitor point to a slot that points to their object */

    int64_t stack_base, stack_size, anchor;
    int64_t vm_state, in_java_state, in_native_state,
        blocked_state;             /* the last three are values of the first */
    int64_t os_state, thread_size; /* either may be missing */
    int64_t pending_monitor, waiting_monitor, monitor_object, monitor_owner;
    int64_t owner_id, stack_locker, lock_stack_top, lock_stack_base, virtual_thread; /* any may be missing */

    int64_t thread_class_address, string_class_address;
    int64_t class_super, class_layout, class_pool;
    int64_t mirror_class_address;
    int64_t class_mirror, init_state, init_thread;                          /* any may be missing */
    int64_t being_initialised, initialised;                                 /* values of init_state */
    int64_t class_loader_data, first_class, next_class, vm_symbols_address; /* any may be missing */
    bool has_init_monitors; /* JDK 20 and 21 wait for a class on a lock of the JVM's own, not on an object */
    int64_t field_array, field_stream; /* alternatives */
    int64_t field_count;

    enum collector collector;
    bool has_narrow_references, has_narrow_classes, has_compact_headers;
    int64_t reference_base_address, reference_shift_address, class_base_address, class_shift_address;
    int64_t is_collecting;
    struct z_layout z;
};

/* Returns NULL, or the name of something that this JVM does not export. */
const char *thread_layout_load(struct thread_layout *layout, struct vm_structs *structs);
