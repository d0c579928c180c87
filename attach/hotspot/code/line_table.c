#include "attach/hotspot/code/line_table.h"

#include "attach/base/collections.h"
#include "attach/hotspot/code/compressed.h"

#define HAS_LINES 1
#define LONG_STEP 0xff

/* 65,535 lines of 11 bytes, and the tables that follow them. */
#define LINE_BYTES_MAX ((size_t)1 << 20)

uint16_t bytecode_size_of(const struct code_reader *reader, uint64_t constants)
{
    return (uint16_t)jvm_read_number(reader->memory, constants, reader->layout.const_code_size, 2);
}

/* The table follows the bytecode. A byte holds a short step in both numbers, and 0 is the end. */
struct method_line *line_table_read(const struct code_reader *reader, uint64_t constants)
{
    uint64_t start = (uint64_t)reader->layout.const_size + bytecode_size_of(reader, constants),
             end = 8 * jvm_read_number(reader->memory, constants, reader->vm.const_words, 4);
    if (!(jvm_read_number(reader->memory, constants, reader->layout.const_flags, 1) & HAS_LINES) ||
        end <= start)
        return NULL;
    size_t size = end - start < LINE_BYTES_MAX ? end - start : LINE_BYTES_MAX;
    uint8_t *bytes = must_realloc(NULL, size);
    struct compressed in = { bytes, jvm_read(reader->memory, constants + start, bytes, size) ? size : 0, 0,
                             reader->layout.avoids_zero_bytes };
    struct method_line *lines = NULL, last = { 0 };
    for (uint8_t step; (step = compressed_byte(&in));) {
        last.first_bci =
            (uint16_t)(last.first_bci + (step == LONG_STEP ? compressed_signed(&in) : step >> 3U));
        last.line = (uint16_t)(last.line + (step == LONG_STEP ? compressed_signed(&in) : step & 7U));
        arrput(lines, last);
    }
    if (in.has_failed)
        arrfree(lines);
    free(bytes);
    return lines;
}
