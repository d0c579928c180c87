/* Tells a user who gives another profiler's file as input what it is, and what reads it. */
#pragma once

#include "attach/base/error.h"

/* Fails for JFR, pprof and other gzipped files, by their first bytes. It does not move fd, and so passes a
 * pipe. */
int other_formats_refuse(int fd, const char *name, struct error *err);
