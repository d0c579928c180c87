/* The plain map that misnames the fewest samples of a history. A map has no clock, so where code took turns
 * at an address, only one of them keeps it. */
#pragma once

#include "attach/store/history/history.h"

/* Made on first use, so count the samples before. It belongs to history. */
struct symtab *best_map_of(struct history *history);

/* Whether map gives address another name than that of code, which is NULL for unknown code. */
bool best_map_misnames(struct symtab *map, uint64_t address, const struct code *code);

/* Gives [start, start + size) this name, which may come from a file. */
void best_map_add(struct symtab *map, uint64_t start, uint64_t size, const char *name);
