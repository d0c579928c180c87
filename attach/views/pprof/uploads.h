/* Makes a file for each process that a profile server takes with its default limits. A server keeps a series
 * for each set of labels, so threads become pools. Every file keeps its total weight. */
#pragma once

#include "attach/views/pprof/encoding.h"

/* Pyroscope's defaults are 16,000 samples, and a burst of 2 MiB before compression, with the labels. */
#define UPLOAD_SAMPLES_MAX 16000
#define UPLOAD_SIZE_MAX 2000000

/* Pyroscope's default is 5,000 series in all. */
#define UPLOAD_POOLS_MAX 32

/* Stands for the rest of the stacks that had to be cut. */
#define RARE_CALLEES "[rare callees]"

struct pprof_upload {
    struct pprof_process key;
    struct pprof_file file; /* it has a comment if stacks were cut */
};

/* samples is an stb map, and so is the result. */
struct pprof_upload *pprof_uploads_make(struct pprof_tables *tables, const struct pprof_sample *samples);
void pprof_uploads_free(struct pprof_upload *uploads);
