/* Reads the JVM's own lists of its code into a table. Names in them may hold newlines. */
#pragma once

#include "agent/shared/symtab.h"

/* Each returns the number of entries that it took. */
size_t jcmd_parse_perfmap(struct symtab *tab, const char *text);  /* Compiler.perfmap, JDK 17 and later */
size_t jcmd_parse_codelist(struct symtab *tab, const char *text); /* Compiler.codelist, JDK 9 and later */
