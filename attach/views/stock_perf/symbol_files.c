#include "attach/views/stock_perf/symbol_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/os/symbols/elf_file.h"

enum { TEXT_SECTION = 1, STRING_SECTION };

/* Longer than any address. */
#define TEXT_EXTENT ((uint64_t)1 << 60)

static Elf64_Word add_string(char **strings, const char *text, size_t size)
{
    Elf64_Word offset = (Elf64_Word)arrlenu(*strings);
    append_bytes(strings, text, size);
    arrput(*strings, '\0');
    return offset;
}

static bool add_section(Elf *elf, Elf64_Shdr header, Elf_Type type, void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    if (data)
        *data = (Elf_Data){ bytes, type, EV_CURRENT, size, .d_align = 8 };
    return data && gelf_update_shdr(section, &header);
}

static bool write_elf(Elf *elf, Elf64_Sym *symbols, char **strings)
{
    Elf64_Ehdr *header = elf64_newehdr(elf);
    Elf64_Phdr *segment = elf64_newphdr(elf, 1);
    if (!header || !segment)
        return false;
    header->e_type = ET_DYN;
    header->e_machine = elf_own_header()->e_machine;
    header->e_shstrndx = STRING_SECTION;
    *segment = (Elf64_Phdr){ PT_LOAD, PF_R | PF_X, .p_memsz = TEXT_EXTENT };
    Elf64_Shdr text = { add_string(strings, ".text", 5), SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR },
               string_table = { add_string(strings, ".strtab", 7), SHT_STRTAB },
               symbol_table = { add_string(strings, ".symtab", 7), SHT_SYMTAB, .sh_link = STRING_SECTION,
                                .sh_info = 1 };
    if (!add_section(elf, text, ELF_T_BYTE, NULL, TEXT_EXTENT) ||
        !add_section(elf, string_table, ELF_T_BYTE, *strings, arrlenu(*strings)) ||
        !add_section(elf, symbol_table, ELF_T_SYM, symbols, arrlenu(symbols) * sizeof(*symbols)) ||
        elf_update(elf, ELF_C_NULL) < 0)
        return false;
    /* Depending on its version, perf turns an address into an offset by the segment or by the section. */
    elf64_getshdr(elf_getscn(elf, TEXT_SECTION))->sh_offset = 0;
    elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
    return elf_update(elf, ELF_C_WRITE) >= 0;
}

int symbol_file_write_elf(const char *path, struct symtab *names)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    Elf64_Sym *symbols = NULL;
    char *strings = NULL;
    arrput(symbols, (Elf64_Sym){ add_string(&strings, "", 0) });
    for (struct span *span = spans_from(&names->spans, 0); span; span = span_next(span)) {
        Elf64_Sym symbol = { add_string(&strings, span_root(span)->name, span_root(span)->size),
                             ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                             STV_DEFAULT,
                             TEXT_SECTION,
                             span->start,
                             span->size };
        arrput(symbols, symbol);
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
    errno = EIO;
    int rc = elf && write_elf(elf, symbols, &strings) ? 0 : -errno;
    elf_end(elf);
    close(fd);
    arrfree(symbols);
    arrfree(strings);
    return rc;
}

int symbol_file_write_kallsyms(const char *path, struct symtab *names, const char *reference,
                               uint64_t address)
{
    FILE *file = fopen(path, "wxe");
    if (!file)
        return -errno;
    fprintf(file, "%" PRIx64 " T %s\n", address, reference);
    for (struct span *span = spans_from(&names->spans, 0); span; span = span_next(span))
        fprintf(file, "%" PRIx64 " T %.*s\n", span->start, (int)span_root(span)->size, span_root(span)->name);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? -errno : 0;
}
