#include "attach/process/elf_file.h"

#include <errno.h>
#include <string.h>

#include "attach/base/files.h"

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

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

uint64_t elf_file_export(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = find_section(file->elf, SHT_DYNSYM, &header);
    Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *found = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (found && strcmp(found, name) == 0)
            return symbol.st_value;
    }
    return 0;
}

bool elf_file_has_symbol_table(const struct elf_file *file)
{
    GElf_Shdr header;
    return find_section(file->elf, SHT_SYMTAB, &header) != NULL;
}

const Elf64_Ehdr *elf_own_header(void)
{
    extern const Elf64_Ehdr __ehdr_start; /* from the linker */
    return &__ehdr_start;
}
