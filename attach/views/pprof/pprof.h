/* Sums the samples of a recording for pprof files. */
#pragma once

#include "attach/query/doubt.h"
#include "attach/query/thread_pools.h"
#include "attach/views/pprof/tables.h"

/* All zero is an empty one. The first two members are whole once its sink has ended. */
struct pprof {
    struct pprof_tables tables;
    struct pprof_sample *samples; /* an stb map */

    struct known_text {
        const char *key; /* a text of the samples, which keeps its address */
        const char *value;
    } * known_names, *known_files, *known_labels;
    struct thread_pools pools;
    struct doubt doubt;
};

struct sample_sink pprof_sink(struct pprof *pprof);
void pprof_free(struct pprof *pprof);
