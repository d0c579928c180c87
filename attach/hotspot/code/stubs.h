/* The names within a blob that is no method. HotSpot does not export its lists of the stubs in them, so where
 * libjvm.so has no symbol table, each blob has one name. */
#pragma once

#include "agent/shared/escape.h"
#include "attach/hotspot/code/code_reader.h"

/* A stub, or bytes that have only the blob's name. */
struct blob_piece {
    uint64_t start, end;
    bool is_stub;
    char name[NAME_PART_MAX + 1]; /* escaped; empty if it cannot be read */
};

/* The piece that starts at address, which is blob->code or the end of another piece. */
void stubs_piece_at(struct code_reader *reader, const struct blob *blob, uint64_t address,
                    struct blob_piece *piece);

/* The start of the first stub with such a name, or 0. */
uint64_t stubs_find(struct code_reader *reader, bool (*is_wanted)(const char *name));
