/* Where a JVM's interpreter lies, and which parts of it build a frame. */
#pragma once

#include "attach/hotspot/vm_layout.h"

struct code_range {
    uint64_t start, end;
};

struct interpreter {
    const struct jvm_memory *memory;
    const struct vm_layout *layout;
    struct code_range code;
    struct code_range *method_entries; /* an stb array: the code that builds a frame */
    uint64_t call_stub_return;
};

/* Finds the interpreter, once the JVM has generated it. */
void interpreter_locate(struct interpreter *interpreter);

/* Whether the JVM has generated more of it since. */
bool interpreter_has_grown(const struct interpreter *interpreter);

static inline bool code_range_holds(struct code_range range, uint64_t pc)
{
    return pc >= range.start && pc < range.end;
}

/* The method entry that holds pc, or NULL. */
const struct code_range *interpreter_entry_at(const struct interpreter *interpreter, uint64_t pc);

void interpreter_free(struct interpreter *interpreter);
