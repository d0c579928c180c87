/* A load record that is made here and not by the agent, as an stb array of its bytes. One that is read from a
 * JVM's memory stays a draft until the reader's age has shown that nothing was torn. */
#pragma once

#include "attach/hotspot/code/code_reader.h"
#include "attach/hotspot/code/stubs.h"
#include "attach/store/history/format.h"

/* The names come first, the root's before all. tree may be NULL, and so may code, from which the machine code
 * is read. */
char *load_draft_begin(void);
void load_draft_add_name(char **draft, const char *name, const char *file);
char *load_draft_finish(char *draft, struct wire_load load, const struct inlining *tree,
                        const struct jvm_memory *code);

/* NULL if the method has no name. */
char *load_draft_method(struct code_reader *reader, const struct blob *blob, bool with_code);
char *load_draft_stub(struct code_reader *reader, const struct blob_piece *piece, bool with_code);
