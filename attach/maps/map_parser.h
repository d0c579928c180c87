/* Reads any runtime's perf map: START SIZE NAME, with the numbers in hex. */
#pragma once

#include <stdio.h>

#include "agent/shared/symtab.h"
#include "attach/base/error.h"

/* Lines that the table does not hold as they are. */
struct map_losses {
    size_t empty_ranges, shortened_names, skipped_lines;
    size_t first_skipped; /* its number */
};

/* Adds the lines to tab, later ones winning, with their names escaped. name is for messages. Stops at the
 * first line that it cannot read, unless is_lenient. */
int map_parse(struct symtab *tab, FILE *file, const char *name, bool is_lenient, struct map_losses *losses,
              struct error *err);
