/* Turns the sampled code of a recording into ELF files, through `perf inject --jit`. */
#pragma once

#include "attach/recording/recording.h"

/* Where they go. The caller frees it. */
char *jitdump_directory(const char *recording_path);

/* recording has been surveyed, and its histories hold machine code. Replaces its perf.data on disk; after a
 * failure that file is as it was. */
int jitdump_inject(struct recording *recording, struct error *err);
