/* What a Method* stands for: its class, name, signature, source file and lines. */
#pragma once

#include "agent/shared/names.h"
#include "attach/hotspot/code/line_table.h"
#include "attach/hotspot/code/load_record.h"
#include "attach/hotspot/code/methods.h"

/* Spares reading a class's name again for its next method. A pool can go to another class, so the caller sets
 * it to 0 whenever the reader is refreshed. */
struct last_class {
    uint64_t pool;
    char signature[SYMBOL_MAX + 3];
};

/* As the agent gets it from JVMTI. The texts last until the next call. False if that is no method. */
bool java_method_describe(struct code_reader *reader, uint64_t method, bool with_details,
                          struct last_class *class, struct method_text *text);

struct java_method {
    char *name;                /* escaped, as in java.lang.String.hashCode */
    char *file;                /* escaped; "" if unknown */
    char *descriptor;          /* likewise */
    struct method_line *lines; /* an stb array */
    uint64_t bytecode;         /* its address */
    uint16_t bytecode_size;
    uint64_t pool;
    uint16_t name_index, signature_index;
};

static inline struct load_method java_method_names(const struct java_method *method)
{
    return (struct load_method){ method->name, method->file, method->descriptor };
}

/* Kept for the next time. Valid until the next call of this, or of code_reader_read_age. NULL if that is no
 * method. */
const struct java_method *java_method_find(struct code_reader *reader, uint64_t method);

/* Likewise, but read anew for the caller to keep. */
struct java_method *java_method_read(struct code_reader *reader, uint64_t method);
void java_method_free(struct java_method *method); /* accepts NULL */

/* 0 if unknown. */
uint16_t java_method_line(const struct java_method *method, int bci);

/* Likewise, for the word in which an interpreted frame keeps its place. */
uint16_t java_method_line_at(const struct java_method *method, uint64_t position);

void java_methods_forget(struct code_reader *reader);
