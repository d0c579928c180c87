/* For the commands that read a map. */
#pragma once

#include "agent/shared/symtab.h"
#include "attach/base/error.h"

/* Adds the map at path, or "-" for standard input, to tab, and warns of what tab cannot hold. */
int map_operand_read(struct symtab *tab, const char *path, bool is_lenient, struct error *err);
