#include "attach/cli/console.h"

#include <jansson.h>
#include <stdarg.h>

#include "agent/shared/escape.h"
#include "attach/base/collections.h"

static char *escaped(const char *text, size_t size)
{
    size_t limit = 4 * size + 32;
    char *out = must_realloc(NULL, limit + 1);
    escape_name(out, limit, text, size, ESCAPE_TEXT);
    return out;
}

char *printable(const char *text)
{
    return escaped(text, strlen(text));
}

void say(const char *format, ...)
{
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    char *line = printable(text);
    fflush(stdout);
    fprintf(stderr, "perf-java: %s\n", line);
    free(line);
}

int conclude(int rc, const struct error *err)
{
    if (rc < 0)
        say("%s", ERROR_SENTENCE(err));
    return rc < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

void print_text(FILE *to, const char *text, size_t size)
{
    for (size_t start = 0, at = 0; at <= size; at++) {
        if (at < size && text[at] != '\n' && text[at] != '\t')
            continue;
        char *piece = escaped(text + start, at - start);
        fputs(piece, to);
        free(piece);
        if (at < size)
            fputc(text[at], to);
        start = at + 1;
    }
}

void print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(value);
}

void say_text(const char *text)
{
    say("%s", text);
}
