#include "agent/shared/kotlin_lines.h"

#include <stdlib.h>
#include <string.h>

#define SMAP_START "SMAP\n"

struct text {
    const char *at, *end;
};

/* INPUT#FILE,COUNT:OUTPUT,STEP: each of COUNT source lines stands for STEP lines of the class. */
struct line_range {
    uint32_t input, file, count, output, step;
};

bool is_kotlin_source(const char *file)
{
    const char *dot = strrchr(file, '.');
    return dot && (strcmp(dot, ".kt") == 0 || strcmp(dot, ".kts") == 0);
}

static bool take_prefix(struct text *text, const char *prefix)
{
    size_t size = strlen(prefix);
    if ((size_t)(text->end - text->at) < size || memcmp(text->at, prefix, size) != 0)
        return false;
    text->at += size;
    return true;
}

bool is_smap_of(const char *text, size_t size, const char *file)
{
    struct text rest = { text, text + size };
    return take_prefix(&rest, SMAP_START) && take_prefix(&rest, file) && take_prefix(&rest, "\nKotlin\n");
}

/* A method starts at a line of its own, with two exceptions. The accessor of a delegated property has no
 * line, and may start with an inlined one. A class that is copied from an inline function may start anywhere.
 */
void kotlin_lines_note_method(struct kotlin_lines *lines, const char *class_name, const char *method_name,
                              uint16_t first_bci, uint16_t first_line)
{
    struct text name = { method_name, method_name + strlen(method_name) };
    bool is_accessor = take_prefix(&name, "get") || take_prefix(&name, "set") || take_prefix(&name, "is");
    if ((!is_accessor || first_bci == 0) && !strstr(class_name, "$$inlined$") &&
        first_line > lines->last_known_line && first_line <= KOTLIN_LINE_MAX)
        lines->last_known_line = first_line;
}

/* A row without its newline was cut short, and does not count. */
static bool take_row(struct text *text, struct text *row)
{
    const char *newline = memchr(text->at, '\n', (size_t)(text->end - text->at));
    if (!newline)
        return false;
    *row = (struct text){ text->at, newline };
    text->at = newline + 1;
    return true;
}

/* Leaves *number alone if the sign is not there. */
static bool take_number(struct text *row, const char *sign, uint32_t *number)
{
    if (!take_prefix(row, sign))
        return false;
    const char *start = row->at;
    for (*number = 0; row->at < row->end && *row->at >= '0' && *row->at <= '9' && row->at - start < 9;)
        *number = *number * 10 + (uint32_t)(*row->at++ - '0');
    return row->at > start;
}

/* The file stays that of the previous range unless the row names one. */
static bool parse_range(struct text row, struct line_range *range)
{
    range->count = range->step = 1;
    if (!take_number(&row, "", &range->input))
        return false;
    take_number(&row, "#", &range->file);
    take_number(&row, ",", &range->count);
    if (!take_number(&row, ":", &range->output))
        return false;
    take_number(&row, ",", &range->step);
    return row.at == row.end;
}

static bool is_same_text(struct text a, struct text b)
{
    return a.end - a.at == b.end - b.at && memcmp(a.at, b.at, (size_t)(a.end - a.at)) == 0;
}

/* Returns the number of lines that it has gone through. */
static size_t map_range(const struct line_range *range, bool is_of_calls, uint16_t *real, uint16_t last)
{
    uint64_t end = range->output + (uint64_t)range->count * range->step;
    uint32_t line = range->output;
    for (; line < end && line <= last; line++) {
        /* For calls, Kotlin 1.3 writes the step as a count, so no offset is added. */
        uint32_t input = range->input + (is_of_calls ? 0 : (line - range->output) / range->step);
        if (!real[line] && input <= KOTLIN_LINE_MAX)
            real[line] = (uint16_t)input;
    }
    return line - range->output;
}

/* Only ranges of the first file with the source's name count: a later one may be of another package. Ranges
 * do not overlap, so a stratum that covers more lines than there are is damaged. */
static void map_stratum(struct text smap, struct text source, bool is_of_calls, uint16_t *real, uint16_t last)
{
    const char *heading = is_of_calls ? "\n*S KotlinDebug\n" : "\n*S Kotlin\n";
    smap.at = memmem(smap.at, (size_t)(smap.end - smap.at), heading, strlen(heading));
    if (!smap.at)
        return;
    smap.at += strlen(heading);
    struct line_range range = { 0 };
    uint32_t own_file = 0, file;
    bool is_in_lines = false;
    size_t covered = 0;
    for (struct text row; covered <= UINT16_MAX && take_row(&smap, &row) && !take_prefix(&row, "*S ");) {
        if (take_prefix(&row, "*"))
            is_in_lines = take_prefix(&row, "L");
        else if (!is_in_lines && !own_file && take_number(&row, "+ ", &file) && take_prefix(&row, " "))
            own_file = is_same_text(row, source) ? file : 0;
        else if (is_in_lines && parse_range(row, &range) && own_file && range.file == own_file)
            covered += map_range(&range, is_of_calls, real, last);
    }
}

uint16_t *kotlin_real_lines(const struct kotlin_lines *lines, uint16_t last)
{
    uint16_t *real = calloc((size_t)last + 1, sizeof(*real));
    for (uint32_t line = 0; real && !lines->smap && line <= last && line <= lines->last_known_line; line++)
        real[line] = (uint16_t)line;
    if (!real || !lines->smap)
        return real;
    struct text smap = { lines->smap, lines->smap + lines->smap_size }, source;
    if (take_prefix(&smap, SMAP_START) && take_row(&smap, &source)) {
        map_stratum(smap, source, false, real, last);
        map_stratum(smap, source, true, real, last);
    }
    return real;
}
