/* Samples, pauses and gauges in, findings out. docs/why.md describes the findings. Nothing in this folder
 * does I/O. */
#pragma once

#include "attach/diagnosis/verdict.h"
#include "attach/query/samples.h"

struct diagnosis *diagnosis_create(void);
void diagnosis_free(struct diagnosis *diagnosis); /* accepts NULL */

/* Takes one recording or directory. Call all of its functions that are not NULL. It may get the samples of
 * every event, and picks those that it needs. */
struct sample_sink diagnosis_sink(struct diagnosis *diagnosis);

/* Call it once, after the sink's end. Returns an stb array with a verdict for each JVM that had samples, the
 * worst first, which lasts as long as diagnosis. */
const struct verdict *diagnosis_conclude(struct diagnosis *diagnosis);

/* After the sink's end: what it has read, and the time from which --from counts in that. */
const struct about *diagnosis_about(const struct diagnosis *diagnosis);
uint64_t diagnosis_origin(const struct diagnosis *diagnosis);

/* Whether a pause with these texts is the collector's. */
bool pause_is_collection(const char *operation, const char *cause);
