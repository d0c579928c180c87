/* Reads a user's text file line by line, however an editor has saved it. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "attach/base/error.h"

#ifndef LINE_SIZE_MAX
#define LINE_SIZE_MAX ((size_t)16 << 20)
#endif

struct lines {
    FILE *file;
    const char *name;
    size_t number;
    char *buffer;
};

/* Gives the next line that is not blank, without a byte order mark or white space around it. Returns 1, 0 at
 * the end, or a negative errno. */
int lines_next(struct lines *lines, char **line, struct error *err);
void lines_free(struct lines *lines);

/* Whether lines_next would skip a line with this text. */
bool lines_is_blank(const char *text);

/* "-" is standard input. NULL after a failure. */
FILE *lines_open(const char *path, struct error *err);
