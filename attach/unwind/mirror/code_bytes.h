/* The JVM's machine code, as far as walks have looked at it. Reading it anew would be most of a walk's cost.
 */
#pragma once

#include "attach/hotspot/jvm_memory.h"

/* Set the first two members, and leave the rest zero. */
struct code_bytes {
    const struct jvm_memory *memory;
    size_t line_count; /* a power of two */
    struct code_line *lines;
};

/* For a sample of this time. */
bool code_bytes_read(struct code_bytes *code, uint64_t time, uint64_t address, void *out, size_t size);

/* For when other code has taken this place. */
void code_bytes_forget(struct code_bytes *code, uint64_t start, uint64_t end);

void code_bytes_free(struct code_bytes *code);
