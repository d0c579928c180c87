#include "attach/base/lines.h"

#include <errno.h>

#include "attach/base/collections.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Not getline, which has no limit and does not end a line at a lone carriage return. */
static int read_line(struct lines *lines, size_t *size, struct error *err)
{
    if (!lines->buffer)
        lines->buffer = must_realloc(NULL, LINE_SIZE_MAX + 1); /* only the pages that get used cost memory */
    lines->number++;
    int c;
    for (*size = 0; (c = getc_unlocked(lines->file)) != EOF && c != '\n' && c != '\r';
         lines->buffer[(*size)++] = (char)c) {
        if (c == '\0')
            return fail(
                err, -EINVAL,
                TEXT("%s, line %zu: a NUL byte, so this is binary or UTF-16", lines->name, lines->number),
                "save it as UTF-8 text");
        if (*size == LINE_SIZE_MAX)
            return fail(err, -E2BIG,
                        TEXT("%s, line %zu: longer than the limit of 16 MiB", lines->name, lines->number),
                        "check that this is the right file");
    }
    if (c == '\r' && (c = getc_unlocked(lines->file)) != '\n')
        ungetc(c, lines->file);
    if (ferror(lines->file))
        return fail_errno(err, "read %s", lines->name);
    return c != EOF || *size > 0;
}

static size_t margin_of(const char *text)
{
    size_t mark = strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    return mark + strspn(text + mark, " \t");
}

bool lines_is_blank(const char *text)
{
    return text[margin_of(text)] == '\0';
}

int lines_next(struct lines *lines, char **line, struct error *err)
{
    size_t size;
    int rc;
    while ((rc = read_line(lines, &size, err)) > 0) {
        while (size > 0 && (lines->buffer[size - 1] == ' ' || lines->buffer[size - 1] == '\t'))
            size--;
        lines->buffer[size] = '\0';
        *line = lines->buffer + margin_of(lines->buffer);
        if (**line)
            break;
    }
    return rc;
}

void lines_free(struct lines *lines)
{
    free(lines->buffer);
}

FILE *lines_open(const char *path, struct error *err)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        fail(err, -errno, TEXT("cannot read %s: %s", path, strerror(errno)),
             errno == EACCES ? "run as its owner or as root" : "check the path");
    return file;
}
