/* The line numbers of a method, as its class file has them. constants is its ConstMethod. */
#pragma once

#include "attach/hotspot/code/code_reader.h"

struct method_line {
    uint16_t first_bci, line;
};

uint16_t bytecode_size_of(const struct code_reader *reader, uint64_t constants);

/* An stb array; NULL if there are none. */
struct method_line *line_table_read(const struct code_reader *reader, uint64_t constants);
