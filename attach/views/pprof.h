/* Sums the samples of a recording into pprof's format: a gzipped protocol buffer, as in its profile.proto. */
#pragma once

#include "attach/query/samples.h"

struct pprof *pprof_create(void);
void pprof_free(struct pprof *pprof);

/* The parts of a sink of samples. */
void pprof_begin(void *pprof, const struct recording *recording);
void pprof_add(void *pprof, const struct sample *sample);
void pprof_end(void *pprof, const struct recording *recording);
void pprof_forget(void *pprof);

bool pprof_is_empty(const struct pprof *pprof);

/* Returns 0 or a negative errno. */
int pprof_write(const struct pprof *pprof, int fd);
