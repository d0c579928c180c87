#include "attach/maps/jcmd_parser.h"

#include "agent/shared/adapter_name.h"
#include "agent/shared/escape.h"
#include "attach/base/collections.h"

#define ADDRESS_SIZE 18 /* 0x and 16 digits */
#define DIGITS "0123456789"

/* HotSpot formats each line in a buffer of 2000 bytes, and cuts it without a sign. */
#define CUT_LINE_SIZE 1998

typedef bool entry_test(const char *line);

static bool is_address(const char *text)
{
    return strncmp(text, "0x", 2) == 0 && strspn(text + 2, DIGITS "abcdef") == ADDRESS_SIZE - 2;
}

/* An entry runs up to the next line that starts one. The caller frees it. */
static char *take_entry(const char **text, entry_test *starts_entry)
{
    const char *start = *text, *end = start;
    do {
        end = strchrnul(end + (end > start || *end == '\n'), '\n');
    } while (*end && end[1] && !starts_entry(end + 1));
    *text = end + (*end == '\n');
    return must_strndup(start, (size_t)(end - start));
}

/* name is like java.lang.String.hashCode. */
static bool add_method(struct symtab *tab, uint64_t start, uint64_t size, char *name)
{
    char *dot = strrchr(name, '.');
    if (!dot)
        return false;
    char *signature = must_format("L%.*s;", (int)(dot - name), name);
    for (char *at = signature; (at = strchr(at, '.'));)
        *at = '/';
    struct method_text text = { .class_signature = signature, .name = dot + 1 };
    struct symbol *symbol = names_add_method(&tab->names, tab->spans.changes + 1, &text);
    bool added = symbol && symtab_insert(tab, start, size, symbol) == 0;
    names_release(&tab->names, symbol);
    free(signature);
    return added;
}

static bool starts_perfmap_entry(const char *line)
{
    return is_address(line) && line[ADDRESS_SIZE] == ' ' && is_address(line + ADDRESS_SIZE + 1) &&
           line[2 * ADDRESS_SIZE + 1] == ' ';
}

/* 0xSTART 0xSIZE int pkg.Class.name(pkg.Argument), or a stub's name after the numbers. */
static bool add_perfmap_entry(struct symtab *tab, char *entry)
{
    uint64_t start = strtoull(entry, NULL, 16), size = strtoull(entry + ADDRESS_SIZE, NULL, 16);
    char *name = entry + (size_t)2 * (ADDRESS_SIZE + 1);
    char *space = strchr(name, ' '), *arguments = strrchr(name, '(');
    if (space && arguments > space && arguments[-1] != ' ' &&
        memchr(space, '.', (size_t)(arguments - space))) {
        *arguments = '\0';
        return add_method(tab, start, size, space + 1);
    }
    char escaped[NAME_PART_MAX + sizeof(ELLIPSIS)], room[ADAPTER_NAME_SIZE];
    const char *stub = usual_stub_name(name, room);
    size_t length = escape_name(escaped, NAME_PART_MAX, stub, strlen(stub), ESCAPE_FRAME);
    if (strlen(entry) >= CUT_LINE_SIZE)
        length = (size_t)(stpcpy(escaped + length, ELLIPSIS) - escaped);
    return symtab_insert_stub(tab, start, size, escaped, length, 0) == 0;
}

/* Skips "ID LEVEL STATE ", or returns NULL. */
static const char *after_numbers(const char *line)
{
    for (int i = 0; i < 3; i++) {
        line += *line == '-';
        size_t digits = strspn(line, DIGITS);
        if (digits == 0 || line[digits] != ' ')
            return NULL;
        line += digits + 1;
    }
    return line;
}

static bool starts_codelist_entry(const char *line)
{
    return after_numbers(line) != NULL;
}

/* ID LEVEL STATE pkg.Class.name(DESCRIPTOR) [0xHEADER, 0xBEGIN - 0xEND] */
static bool add_codelist_entry(struct symtab *tab, char *entry)
{
    static const size_t tail_size = (size_t)3 * ADDRESS_SIZE + sizeof(" [,  - ]") - 1;
    char *name = (char *)after_numbers(entry);
    if (strlen(name) < tail_size)
        return false;
    char *tail = name + strlen(name) - tail_size;
    const char *begin = tail + ADDRESS_SIZE + 4, *end = begin + ADDRESS_SIZE + 3;
    if (!is_address(begin) || !is_address(end))
        return false;
    *tail = '\0';
    char *descriptor = strrchr(name, '(');
    if (descriptor)
        *descriptor = '\0';
    uint64_t start = strtoull(begin, NULL, 16);
    return add_method(tab, start, strtoull(end, NULL, 16) - start, name);
}

static size_t read_entries(struct symtab *tab, const char *text, entry_test *starts_entry,
                           bool (*add)(struct symtab *, char *))
{
    size_t count = 0;
    while (*text) {
        char *entry = take_entry(&text, starts_entry);
        count += starts_entry(entry) && add(tab, entry);
        free(entry);
    }
    return count;
}

size_t jcmd_parse_perfmap(struct symtab *tab, const char *text)
{
    return read_entries(tab, text, starts_perfmap_entry, add_perfmap_entry);
}

size_t jcmd_parse_codelist(struct symtab *tab, const char *text)
{
    return read_entries(tab, text, starts_codelist_entry, add_codelist_entry);
}
