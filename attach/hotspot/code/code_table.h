/* Fills a table with all the code that a JVM has now, as the agent's replay would. */
#pragma once

#include "agent/shared/style.h"
#include "agent/shared/symtab.h"
#include "attach/hotspot/code/code_reader.h"

/* Reads what style needs. */
void code_table_fill(struct code_reader *reader, const struct style *style, struct symtab *tab);
