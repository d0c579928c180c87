/* The form of a map whose names are all ASCII. Thousands of maps are too many for the Perl of helpers.bash.
 */
#pragma once

#include <stdint.h>

struct map_line {
    uint64_t start, end;
    const char *name; /* ends with a newline */
};

/* Replaces line, which starts as zeros, by the one at text. Returns the text after it, or NULL unless it is
 * two bare hex numbers, a name and a newline, and lies above the line before. */
const char *map_check_line(const char *text, struct map_line *line);
