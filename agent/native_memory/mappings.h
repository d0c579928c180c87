/* The protection of this process's pages, and writing to those that are read-only. The ELF headers cannot
 * tell it: another tool that hooks functions may have left a page writable, and rely on that. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct mappings {
    struct mapping *list; /* by address */
    size_t count;
};

/* It does not call malloc. Call mappings_free in any case. */
int mappings_read(struct mappings *mappings);
void mappings_free(struct mappings *mappings);

/* Atomically replaces the word if it still holds old_value. The page has its protection back afterwards. */
int mappings_replace_word(const struct mappings *mappings, uintptr_t address, uintptr_t old_value,
                          uintptr_t new_value);
