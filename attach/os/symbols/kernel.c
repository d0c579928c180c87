#include "attach/os/symbols/kernel.h"

#include <fcntl.h>
#include <inttypes.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"

#define NOTES_MAX 65536

/* kallsyms starts with the few per-CPU symbols, if any, and then comes the kernel's text. */
#define LINES_BEFORE_TEXT_MAX 4096

/* ADDRESS TYPE NAME, and a tab and [MODULE] unless it is the kernel's own. */
struct symbol_line {
    uint64_t address;
    char type;
    const char *name, *module;
    char *buffer;
    size_t capacity;
};

static bool read_symbol(FILE *symbols, struct symbol_line *line)
{
    while (getline(&line->buffer, &line->capacity, symbols) > 0) {
        char *at;
        line->address = strtoull(line->buffer, &at, 16);
        if (at[0] != ' ' || !at[1] || at[2] != ' ')
            continue;
        char *end = at + 3 + strcspn(at + 3, "\t\n");
        line->type = at[1];
        line->name = at + 3;
        line->module = *end == '\t' ? end + 1 : "";
        *end = '\0';
        return true;
    }
    return false;
}

/* kallsyms has no sizes, so a function reaches to the next line of its module. A module's last one gets none:
 * what follows it may be code that was loaded later. */
void kernel_functions_read(struct functions *functions, FILE *symbols)
{
    struct symbol_line line = { 0 };
    char module[80] = "";
    size_t unsized = 0;
    while (read_symbol(symbols, &line) && (line.address || !strchr("Tt", line.type))) {
        size_t count = arrlenu(functions->each);
        if (strncmp(module, line.module, sizeof(module) - 1) != 0) {
            snprintf(module, sizeof(module), "%s", line.module);
            unsized = count;
        }
        for (; unsized < count && functions->each[unsized].start != line.address; unsized++) {
            uint64_t start = functions->each[unsized].start, size = line.address - start;
            functions->each[unsized].size = line.address > start && size <= UINT32_MAX ? (uint32_t)size : 0;
        }
        if (strchr("TtWw", line.type) && strcmp(line.name, "_etext") != 0)
            functions_add(functions, line.address, 0, line.name, strlen(line.name),
                          line.type == 'T'   ? BINDING_GLOBAL
                          : line.type == 't' ? BINDING_LOCAL
                                             : BINDING_WEAK);
    }
    free(line.buffer);
    functions_sort(functions);
}

static struct kernel_part find_text(void)
{
    struct kernel_part text = { .end = UINT64_MAX };
    struct symbol_line line = { 0 };
    FILE *symbols = fopen(KERNEL_SYMBOLS, "re");
    for (int i = 0; symbols && !text.name[0] && i < LINES_BEFORE_TEXT_MAX && read_symbol(symbols, &line);
         i++) {
        if (strcmp(line.name, "_text") == 0 || strcmp(line.name, "_stext") == 0) {
            text.start = line.address;
            snprintf(text.name, sizeof(text.name), KERNEL_FILE "%s", line.name);
        }
    }
    free(line.buffer);
    if (symbols)
        fclose(symbols);
    return text;
}

/* NAME SIZE USERS DEPENDENCIES STATE ADDRESS */
static bool parse_module(const char *line, struct kernel_part *module)
{
    const char *size = strchr(line, ' '), *address = strstr(line, " 0x");
    if (!size || !address)
        return false;
    module->start = strtoull(address, NULL, 16);
    module->end = module->start + strtoull(size, NULL, 10);
    snprintf(module->name, sizeof(module->name), "[%.*s]", (int)(size - line), line);
    return module->start != 0;
}

struct kernel_part *kernel_parts(void)
{
    struct kernel_part *parts = NULL, part = find_text();
    if (!part.start)
        return NULL;
    arrput(parts, part);
    char *modules, *rest;
    if (files_read(open("/proc/modules", O_RDONLY | O_CLOEXEC), SIZE_MAX, &modules, NULL) < 0)
        return parts;
    for (char *line = strtok_r(modules, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!parse_module(line, &part))
            continue;
        arrput(parts, part);
        if (part.start > parts[0].start && part.start < parts[0].end)
            parts[0].end = part.start;
    }
    free(modules);
    return parts;
}

struct build_id kernel_build_id(void)
{
    struct build_id id = { 0 };
    char *notes;
    size_t size = 0;
    files_read(open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC), NOTES_MAX, &notes, &size);
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + at);
        size_t content = at + sizeof(*note) + ((size_t)note->n_namesz + 3) / 4 * 4;
        at = content + ((size_t)note->n_descsz + 3) / 4 * 4;
        if (at <= size && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof("GNU") &&
            memcmp(note + 1, "GNU", sizeof("GNU")) == 0 && note->n_descsz <= sizeof(id.bytes)) {
            id.size = note->n_descsz;
            memcpy(id.bytes, notes + content, id.size);
        }
    }
    free(notes);
    return id;
}
