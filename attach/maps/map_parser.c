#include "attach/maps/map_parser.h"

#include <ctype.h>
#include <errno.h>

#include "agent/shared/style.h"
#include "attach/base/collections.h"
#include "attach/base/lines.h"

/* With room to spare, a name that is too long shows by its size. */
#define NAME_ROOM ((size_t)2 * STUB_NAME_MAX)

struct reader {
    struct symtab *tab;
    struct lines lines;
    struct map_losses *losses;
    char *name;
    bool is_lenient;
};

/* Takes a number and the blanks after it. */
static bool take_hex(const char **text, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(*text, &end, 16);
    if (!isxdigit((unsigned char)**text) || errno || (*end && !isblank((unsigned char)*end)))
        return false;
    *text = end + strspn(end, " \t");
    return true;
}

static int reject(const struct reader *reader, const char *line, const char *problem, struct error *err)
{
    if (reader->is_lenient) {
        if (reader->losses->skipped_lines++ == 0)
            reader->losses->first_skipped = reader->lines.number;
        return 0;
    }
    return fail(err, -EINVAL,
                TEXT("%s, line %zu: %s in '%.80s'", reader->lines.name, reader->lines.number, problem, line),
                "make it START SIZE NAME, or skip such lines with --lenient");
}

static size_t take_name(struct reader *reader, const char *text)
{
    size_t size = escape_name(reader->name, NAME_ROOM, text, strlen(text), ESCAPE_TEXT);
    if (size <= STUB_NAME_MAX)
        return size;
    reader->losses->shortened_names++;
    return escape_name(reader->name, STUB_NAME_MAX, text, strlen(text), ESCAPE_TEXT);
}

static int add_line(struct reader *reader, const char *line, struct error *err)
{
    const char *rest = line;
    uint64_t start, size;
    if (!take_hex(&rest, &start))
        return reject(reader, line, "no 64-bit hex address", err);
    if (!take_hex(&rest, &size))
        return reject(reader, line, "no 64-bit hex size", err);
    if (!*rest)
        return reject(reader, line, "no name", err);
    reader->losses->empty_ranges += size == 0;
    int rc = symtab_insert_stub(reader->tab, start, size, reader->name, take_name(reader, rest), 0);
    if (rc == -EINVAL)
        return reject(reader, line, "a range too large for the address space", err);
    return rc < 0 ? fail(err, rc,
                         TEXT("%s, line %zu: out of memory", reader->lines.name, reader->lines.number), NULL)
                  : 0;
}

int map_parse(struct symtab *tab, FILE *file, const char *name, bool is_lenient, struct map_losses *losses,
              struct error *err)
{
    struct reader reader = {
        tab, { .file = file, .name = name }, losses, must_realloc(NULL, NAME_ROOM + 1), is_lenient
    };
    *losses = (struct map_losses){ 0 };
    char *line;
    int rc;
    while ((rc = lines_next(&reader.lines, &line, err)) > 0)
        if ((rc = add_line(&reader, line, err)) < 0)
            break;
    lines_free(&reader.lines);
    free(reader.name);
    return rc;
}
