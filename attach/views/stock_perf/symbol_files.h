/* Files from which perf takes names, made from a table. Each returns a negative errno on failure. */
#pragma once

#include "agent/shared/symtab.h"

/* A new ELF file with symbols and no code. It serves a mapping whose offset is its start. */
int symbol_file_write_elf(const char *path, struct symtab *names);

/* A new file for --kallsyms. perf needs the symbol by which the recording places the kernel. */
int symbol_file_write_kallsyms(const char *path, struct symtab *names, const char *reference,
                               uint64_t address);
