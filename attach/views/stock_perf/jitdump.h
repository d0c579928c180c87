/* Turns the sampled code of a recording into ELF files, through `perf inject --jit`. */
#pragma once

#include "attach/store/recording.h"

/* In the path of each such file. The pid follows. */
#define JITTED_PREFIX ".java/jit/jitted-"

/* Whether the recording has such files. */
bool jitdump_exists(const struct recording *recording);

/* For these two, the samples have been counted, and the histories hold machine code. */

/* Writes the sampled code in perf's jitdump format, to fd, which it closes. */
int jitdump_write(const struct recording *recording, int fd);

/* Replaces the recording's perf.data on disk; after a failure that file is as it was. */
int jitdump_inject(struct recording *recording, struct error *err);
