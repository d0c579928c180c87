/* Finds an allocator's functions in the dynamic symbol table of a loaded library. */
#pragma once

#include <link.h>

#include "agent/native_memory/hook_stubs.h"

#define DEFINITIONS_MAX 192

struct definition {
    const ElfW(Sym) * symbol;
    enum signature signature;
};

/* Fills in up to DEFINITIONS_MAX, and returns their number. That is 0 unless the library defines free, and
 * all of its functions can be hooked. So libstdc++ has none: its operator new is seen as a caller of malloc.
 */
size_t allocator_symbols_find(const struct dl_phdr_info *library, struct definition *definitions);
