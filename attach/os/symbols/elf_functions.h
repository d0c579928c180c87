/* Reads the functions of an ELF file, from its separate debug file if it has been stripped. */
#pragma once

#include "attach/os/symbols/elf_file.h"
#include "attach/os/symbols/functions.h"

/* path is the file's within root, an O_PATH descriptor or -1. Debug files are looked for there, then in our
 * own root, and are used only if their build id is the file's. Returns false if only exported functions were
 * found. */
bool elf_functions_read(struct functions *functions, const struct elf_file *file, int root, const char *path);

/* The same in two steps. The first returns -1 if file needs no debug file, or has none. The second takes over
 * that descriptor. */
int elf_debug_file_open(const struct elf_file *file, int root, const char *path);
bool elf_functions_read_with(struct functions *functions, const struct elf_file *file, int debug_file);

/* A C++ name without its parameters, as perf up to 6.1 spells it; any other name as it is. The caller frees
 * it. */
char *demangled(const char *name);
