/* pprof's format: a gzipped protocol buffer, as in its profile.proto. */
#pragma once

#include "attach/views/pprof/tables.h"

/* What goes into one file. */
struct pprof_file {
    struct pprof_sample *samples; /* an stb map */
    const char *program;          /* NULL for that of the tables */
    const char *comment;          /* besides those of the tables; may be NULL */
};

/* Writes only the parts of tables that the samples use. Returns 0 or a negative errno. */
int pprof_encode(const struct pprof_tables *tables, const struct pprof_file *file, int fd);

/* The size of the same, before it is compressed. */
size_t pprof_encoded_size(const struct pprof_tables *tables, const struct pprof_file *file);
