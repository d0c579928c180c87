#include "attach/os/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"

#define PART_SIZE 32768

int elf_file_open(struct elf_file *file, int fd)
{
    *file = (struct elf_file){ .fd = fd };
    if (fd < 0)
        return fd;
    elf_version(EV_CURRENT);
    /* Not mapped: the file's owner could cut it short and kill us with SIGBUS. */
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    return file->elf && elf_kind(file->elf) == ELF_K_ELF ? 0 : -ENOEXEC;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    file->elf = NULL;
    close_fd(&file->fd);
}

void elf_file_close_descriptor(struct elf_file *file)
{
    GElf_Phdr segment;
    if (file->elf && file->fd >= 0) {
        gelf_getphdr(file->elf, 0, &segment); /* libelf reads all of them at once */
        elf_cntl(file->elf, ELF_C_FDDONE);
    }
    close_fd(&file->fd);
}

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

void elf_file_open_vdso(struct elf_file *file)
{
    const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = image ? image->e_shoff + (size_t)image->e_shnum * image->e_shentsize : 0;
    elf_version(EV_CURRENT);
    *file = (struct elf_file){ -1, image ? elf_memory((char *)image, size) : NULL };
}

bool elf_file_has_section(const struct elf_file *file, GElf_Word type)
{
    GElf_Shdr header;
    return find_section(file->elf, type, &header) != NULL;
}

Elf_Data *elf_file_section(const struct elf_file *file, GElf_Word type, GElf_Shdr *header)
{
    Elf_Scn *section = find_section(file->elf, type, header);
    return section ? elf_getdata(section, NULL) : NULL;
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        *address = offset - segment.p_offset + segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return true;
    }
    return false;
}

struct build_id elf_file_build_id(const struct elf_file *file)
{
    struct build_id id = { 0 };
    const void *bytes;
    ssize_t size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &bytes) : 0;
    if (size > 0 && (size_t)size <= sizeof(id.bytes)) {
        id.size = (uint32_t)size;
        memcpy(id.bytes, bytes, id.size);
    }
    return id;
}

bool build_ids_are_same(const struct build_id *a, const struct build_id *b)
{
    return a->size && b->size && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct build_id_text build_id_text(const struct build_id *id)
{
    struct build_id_text text = { "" };
    for (size_t i = 0; i < id->size; i++)
        snprintf(text.digits + 2 * i, 3, "%02x", id->bytes[i]);
    return text;
}

uint64_t elf_file_export(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Data *symbols = elf_file_section(file, SHT_DYNSYM, &header);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *found = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (found && strcmp(found, name) == 0)
            return symbol.st_value;
    }
    return 0;
}

/* Returns the number of bytes read, which is 0 at the section's end. */
static size_t read_part(const struct elf_file *file, const GElf_Shdr *section, uint64_t offset, void *out,
                        size_t room)
{
    ssize_t got =
        pread(file->fd, out, MIN(room, section->sh_size - offset), (off_t)(section->sh_offset + offset));
    return got > 0 ? (size_t)got : 0;
}

struct name_place {
    uint64_t offset; /* in the string table */
    size_t name;
};

static int compare_places(const void *a, const void *b)
{
    return COMPARE(((const struct name_place *)a)->offset, ((const struct name_place *)b)->offset);
}

/* Returns an stb array, in order. A linker may store a name as the end of a longer one, so each string is
 * compared from its end. */
static struct name_place *find_names(const struct elf_file *file, const GElf_Shdr *strings,
                                     const char *const *names, size_t count)
{
    char buffer[ELF_NAME_MAX + PART_SIZE] = "", *part = buffer + ELF_NAME_MAX;
    struct name_place *places = NULL;
    size_t *sizes = must_calloc(count, sizeof(*sizes));
    for (size_t i = 0; i < count; i++)
        sizes[i] = strnlen(names[i], ELF_NAME_MAX);
    for (uint64_t at = 0, got; (got = read_part(file, strings, at, part, PART_SIZE)); at += got) {
        for (const char *end = part; (end = memchr(end, '\0', (size_t)(part + got - end))); end++)
            for (size_t i = 0; i < count; i++)
                if (*(end - sizes[i]) == *names[i] && strcmp(end - sizes[i], names[i]) == 0)
                    arrput(places, ((struct name_place){ at + (uint64_t)(end - part) - sizes[i], i }));
        memmove(buffer, buffer + got, ELF_NAME_MAX); /* a name may continue in the next part */
    }
    free(sizes);
    arrsort(places, compare_places);
    return places;
}

/* libelf would load both tables whole. For libjvm.so's 4 MB, that takes several times as long as passing them
 * through a small buffer. */
void elf_file_find_symbols(const struct elf_file *file, const char *const *names, uint64_t *values,
                           size_t count)
{
    GElf_Shdr table, strings;
    memset(values, 0, count * sizeof(*values));
    if (!find_section(file->elf, SHT_SYMTAB, &table) || table.sh_entsize != sizeof(Elf64_Sym) ||
        !gelf_getshdr(elf_getscn(file->elf, table.sh_link), &strings))
        return;
    struct name_place *places = find_names(file, &strings, names, count);
    Elf64_Sym part[PART_SIZE / sizeof(Elf64_Sym)];
    for (uint64_t at = 0, got;
         places && (got = read_part(file, &table, at, part, sizeof(part)) / sizeof(*part));
         at += got * sizeof(*part))
        for (const Elf64_Sym *symbol = part; symbol < part + got; symbol++) {
            const struct name_place *place = bsearch(&(struct name_place){ symbol->st_name }, places,
                                                     arrlenu(places), sizeof(*places), compare_places);
            if (place &&
                (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT || ELF64_ST_TYPE(symbol->st_info) == STT_FUNC))
                values[place->name] = symbol->st_value;
        }
    arrfree(places);
}

const Elf64_Ehdr *elf_own_header(void)
{
    extern const Elf64_Ehdr __ehdr_start; /* from the linker */
    return &__ehdr_start;
}
