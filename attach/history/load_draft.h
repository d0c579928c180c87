/* A load record that is read from a JVM's memory, as the agent would send it. It is a draft until the
 * reader's age has shown that nothing was torn. */
#pragma once

#include "attach/code/code_reader.h"
#include "attach/code/stubs.h"
#include "attach/history/writer.h"

/* Each returns an stb array of the record's bytes. For a method it is NULL if that has no name. */
char *load_draft_method(struct code_reader *reader, const struct blob *blob, bool with_code);
char *load_draft_stub(struct code_reader *reader, const struct blob_piece *piece, bool with_code);

/* Frees draft. */
void load_draft_write(char *draft, struct history_writer *history, uint64_t time);
