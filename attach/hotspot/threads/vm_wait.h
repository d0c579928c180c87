/* How the JVM itself accounts for a thread that it has blocked. None of this lies in the heap, so it can be
 * read during a collection too. */
#pragma once

#include "attach/hotspot/threads/java_threads.h"

enum vm_wait_kind {
    VM_WAIT_UNKNOWN,
    VM_WAIT_NONE,      /* it is in no wait of its own: a safepoint holds it, or a lock inside the JVM */
    VM_WAIT_CONDITION, /* it sleeps, is parked, or waits for another part of the JVM */
    VM_WAIT_MONITOR,   /* it is entering one */
    VM_WAIT_OBJECT,    /* it is in Object.wait, notified or not, or waits for a class */
};

struct vm_wait {
    enum vm_wait_kind kind;
    uint64_t monitor; /* the ObjectMonitor, for the last two kinds */
    uint64_t root;    /* holds its java.lang.Thread, or the virtual one that it carries */
};

/* For a JavaThread whose state is layout.blocked_state. It takes two reads. */
struct vm_wait vm_wait_read(const struct java_threads *threads, uint64_t thread);

/* For a java_heap_reader: the object of an ObjectMonitor, or 0. */
uint64_t vm_wait_object(const struct java_threads *threads, uint64_t monitor);
