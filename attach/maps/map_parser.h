/* Reads any runtime's perf map: START SIZE NAME, with the numbers in hex. */
#pragma once

#include <stdio.h>

#include "agent/shared/symtab.h"
#include "attach/base/error.h"

/* Lines that were read, but that the table cannot hold as they are. */
struct map_losses {
    size_t empty_ranges, shortened_names;
};

/* Adds the lines to tab, later ones winning, with their names escaped. name is for messages. Stops at the
 * first line that it cannot read. */
int map_parse(struct symtab *tab, FILE *file, const char *name, struct map_losses *losses, struct error *err);
