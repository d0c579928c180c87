/* All that a stack walk knows of one JVM, kept current by the agent's events. */
#pragma once

#include "attach/hotspot/code_cache.h"
#include "attach/hotspot/interpreter.h"

struct java_process {
    struct vm_layout layout;
    struct code_cache cache;
    struct interpreter interpreter;
    bool is_walked; /* otherwise blobs are read for their tier, and not kept */
};

/* NULL, with the reason in err, if the JVM's memory or layout cannot be read. */
struct java_process *java_process_open(struct jvm *jvm, struct history_writer *history, struct error *err);
void java_process_close(struct java_process *java); /* accepts NULL */

/* Also adds to load what JVMTI leaves out: the tier, and on JDK 8 and 11 the stubs at the method's end. */
void java_process_note_load(struct java_process *java, uint64_t time, struct wire_load *load);
void java_process_note_unload(struct java_process *java, uint64_t time, uint64_t address);
