/* Makes a file for each process that a profile server takes with its default limits. A server keeps a series
 * for each set of labels, so threads become pools. Every file keeps its total weight. */
#pragma once

#include "attach/views/pprof/shrinking.h"

/* Pyroscope's default is 5,000 series in all. */
#define UPLOAD_POOLS_MAX 32

struct pprof_upload {
    struct pprof_process key;
    struct pprof_file file; /* it has a comment if it had to shrink */
};

/* samples is an stb map, and so is the result. */
struct pprof_upload *pprof_uploads_make(struct pprof_tables *tables, const struct pprof_sample *samples);
void pprof_uploads_free(struct pprof_upload *uploads);
