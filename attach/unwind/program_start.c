#include "attach/unwind/program_start.h"

/* The entry point only sets up the arguments of __libc_start_main. */
#define START_CODE_MAX 64

/* Older linkers give a library an entry point too, which is simply its first function. */
static bool is_program(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

bool program_start_holds(struct native_code *code, pid_t pid, uint64_t pc)
{
    const struct span *span = native_code_at(code, pid, pc);
    const struct native_mapping *mapping = span ? span->value : NULL;
    const struct elf_file *file = mapping ? &mapping->file->file : NULL;
    GElf_Ehdr header;
    uint64_t address;
    return file && file->elf && gelf_getehdr(file->elf, &header) &&
           elf_file_address_of(file, pc - mapping->start + mapping->offset, &address) &&
           address - header.e_entry < START_CODE_MAX && is_program(file->elf);
}
