/* The protection of this process's pages, and writing to those that are read-only. The ELF headers cannot
 * tell it: another tool that hooks functions may have left a page writable, and rely on that.
 *
 * All of this runs under the loader's lock, so it goes to the kernel directly. A preloaded wrapper of mmap or
 * read may call dlsym or malloc, and so wait for a thread that in turn waits for that lock. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct mappings {
    struct mapping *list; /* by address */
    size_t count;
};

/* Call mappings_free in any case. */
int mappings_read(struct mappings *mappings);
void mappings_free(struct mappings *mappings);

/* Atomically replaces the word if it still holds old_value. The page has its protection back afterwards. */
int mappings_replace_word(const struct mappings *mappings, uintptr_t address, uintptr_t old_value,
                          uintptr_t new_value);
