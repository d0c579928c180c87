/* The running kernel's functions, and where it lies. All of it is empty where its addresses are hidden. */
#pragma once

#include <stdio.h>

#include "attach/os/symbols/elf_file.h"
#include "attach/os/symbols/functions.h"

#define KERNEL_SYMBOLS "/proc/kallsyms"
#define KERNEL_FILE "[kernel.kallsyms]"

/* symbols is in the format of KERNEL_SYMBOLS. */
void kernel_functions_read(struct functions *functions, FILE *symbols);

struct kernel_part {
    uint64_t start, end;
    char name[80]; /* as perf calls it: [kernel.kallsyms]_text, or [MODULE] */
};

/* An stb array: the kernel itself, then its modules. */
struct kernel_part *kernel_parts(void);

struct build_id kernel_build_id(void);
