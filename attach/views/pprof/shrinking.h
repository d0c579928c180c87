/* Takes detail out of a file until a server's limits admit it: first the lines, and then the rarest calls.
 * Each frame that stays keeps its total weight. */
#pragma once

#include "attach/views/pprof/encoding.h"

/* Pyroscope's defaults are 16,000 samples, and a burst of 2 MiB before compression, with the labels. */
#define UPLOAD_SAMPLES_MAX 16000
#define UPLOAD_SIZE_MAX 2000000

/* Set tables, and leave the rest zero. */
struct pprof_shrinker {
    struct pprof_tables *tables;
    uint64_t *lineless_chains; /* by id, once a file has needed them */
};

/* If it takes anything out, the file's comment says what. */
void pprof_shrink_to_fit(struct pprof_shrinker *shrinker, struct pprof_file *file);
void pprof_shrinker_free(struct pprof_shrinker *shrinker);
