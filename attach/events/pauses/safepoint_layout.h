/* Where a JVM shows its safepoints. Each number is an address, or 0 if this JVM lacks it. */
#pragma once

#include "attach/hotspot/jvm.h"

/* From libjvm.so's symbol table. */
struct safepoint_symbols {
    uint64_t state;           /* SafepointSynchronize::_state */
    uint64_t vm_thread;       /* VMThread::_vm_thread */
    uint64_t operation_names; /* VM_Operation::_names */
    uint64_t set_string;      /* the function PerfString::set_string */

    /* SafepointTracing's _current_type and _last_safepoint_end_time_ns, from JDK 13. */
    uint64_t operation_type, end_time;

    /* Until JDK 12: the function RuntimeService::record_safepoint_begin, and EventMark's constructor. */
    uint64_t record_begin, event_mark;
};

/* The JVM's counters, which -XX:-UsePerfData turns off. */
struct safepoint_counters {
    uint64_t count, reach_time, total_time;
    bool total_lacks_reach;
    uint64_t cause, last_cause; /* texts */
    uint64_t collections[2];    /* young and full; both are 0 for a collector whose cycles are no pauses */
};

struct safepoint_symbols safepoint_symbols_find(const struct jvm *jvm);

/* All zero early in the JVM's start, too. */
struct safepoint_counters safepoint_counters_find(struct jvm *jvm, const struct vm_layout *vm);

/* The id by which we know the thread that runs the safepoints; 0 until it has started. */
pid_t safepoint_vm_thread(struct jvm *jvm, const struct safepoint_symbols *symbols);
