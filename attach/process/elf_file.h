/* The few facts that the tool needs from an ELF file, through libelf. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

struct elf_file {
    int fd;
    Elf *elf;
};

/* Takes over fd; passes a negative errno through. Call elf_file_close in any case. */
int elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

/* The value of an exported symbol, or 0. */
uint64_t elf_file_export(const struct elf_file *file, const char *name);

bool elf_file_has_symbol_table(const struct elf_file *file);

/* That of this program, and so of the machine that it is built for. */
const Elf64_Ehdr *elf_own_header(void);
