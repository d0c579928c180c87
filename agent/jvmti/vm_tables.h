/* The tables that libjvm.so exports for debuggers, and what they lead to, read from inside the JVM. */
#pragma once

#include <stdint.h>

/* Returns -1 if there is no such field. */
int64_t tables_offset_of(const char *type, const char *field);

/* These give the address of a value, or NULL: of a -XX flag, and of one of jstat's counters of 64 bits. */
const void *tables_flag(const char *name);
const int64_t *tables_counter(const char *name);
