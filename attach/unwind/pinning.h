/* Finds the frame that keeps a waiting virtual thread on its carrier. */
#pragma once

#include "attach/hotspot/code/code_reader.h"
#include "attach/unwind/walk.h"

enum pin_cause {
    PIN_NONE,    /* no frame does; the thread can still hold its carrier, in the native code at its leaf */
    PIN_MONITOR, /* the frame holds one, or waits to enter one */
    PIN_NATIVE_CALL, /* native code or the JVM has called Java from this frame */
    PIN_CLASS_INIT,  /* the frame is a class initialiser */
};

struct pin {
    enum pin_cause cause;
    size_t depth;                   /* in the walk */
    char method[JAVA_NAME_MAX + 1]; /* can be one that is inlined in that frame; "" if it cannot be read */
};

/* Finds the innermost such frame, for the last walk, which was of a thread at rest whose copy of the stack is
 * still there. Monitors pin up to JDK 23. reader is for the debug data of compiled frames; with NULL, the one
 * that gives lines to the walk's interpreted frames is used. */
struct pin pinning_find(struct walk *walk, struct code_reader *reader, bool monitors_pin);
