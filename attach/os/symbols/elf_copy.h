/* Copies the few parts of an ELF file that we read to the same offsets in an empty file, and leaves holes for
 * the rest. Each copy has the headers and the build id. All return a negative errno on failure. */
#pragma once

int elf_copy_unwind_data(int fd, int to);
int elf_copy_symbols(int fd, int to);
