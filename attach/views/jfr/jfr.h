/* Writes all events of a recording, or of a directory of segments, as JFR. It holds only one chunk, which
 * ends with each segment, or sooner if it grows large. */
#pragma once

#include "attach/query/samples.h"

#define JFR_CHUNK_SIZE ((size_t)8 << 20)

/* Both texts must outlive the result. selection says in words what was chosen. */
struct jfr *jfr_create(const char *path, const char *selection, size_t chunk_size);

/* Takes one recording or directory, and opens the output at its start. Call all of its functions. */
struct sample_sink jfr_sink(struct jfr *jfr);

bool jfr_has_samples(const struct jfr *jfr);

/* Publishes the file. Returns the first failure to open or write it. */
int jfr_finish(struct jfr *jfr, struct error *err);

/* A file that was not finished is removed. */
void jfr_free(struct jfr *jfr);
