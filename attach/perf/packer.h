/* Compresses perf's records as `perf record -z` does: into one zstd stream, in pieces that are records
 * themselves. unpacker.h reads them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct packer;

struct packer *packer_create(void);
void packer_free(struct packer *packer); /* accepts NULL */

/* Appends pieces to *out, an stb array. They and the earlier ones unpack to all that has been added. The last
 * call needs at least one record, and ends the stream with a checksum. Returns 0 or -ENOMEM. */
int packer_add(struct packer *packer, const char *records, size_t size, bool is_last, char **out);

/* Appends the feature PERF_FEATURE_COMPRESSED to *out. Without it, perf cannot read the pieces. */
void packer_describe(const struct packer *packer, char **out);
