#include "tests/soak/map_check.h"

#include <stdlib.h>
#include <string.h>

/* perf skips lines with shorter names. */
#define NAME_MIN 3

static const char *take_hex(const char *text, uint64_t *value)
{
    size_t digits = strspn(text, "0123456789abcdef");
    *value = strtoull(text, NULL, 16);
    return digits > 0 && digits <= 16 && text[digits] == ' ' ? text + digits + 1 : NULL;
}

const char *map_check_line(const char *text, struct map_line *line)
{
    uint64_t start, size;
    if (!(text = take_hex(text, &start)) || !(text = take_hex(text, &size)) || size == 0 || start < line->end)
        return NULL;
    *line = (struct map_line){ start, start + size, text };
    while (*text >= ' ' && *text <= '~')
        text++;
    return *text == '\n' && text - line->name >= NAME_MIN ? text + 1 : NULL;
}
