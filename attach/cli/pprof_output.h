/* Writes the pprof files of `flame`. */
#pragma once

#include "attach/cli/sample_input.h"

/* The size of the .pb.gz or .pprof in which path ends, or 0. */
size_t pprof_extension_size(const char *path);

/* Each returns an exit status. The second writes a file for each process, numbered before the extension, and
 * prints a line for each: its path, the host and the main class, between tabs. */
int pprof_output_one(struct sample_input *input, const char *path);
int pprof_output_uploads(struct sample_input *input, const char *path);
