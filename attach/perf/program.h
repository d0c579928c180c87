/* Runs perf. It reports failures in English only, and this is the one place that reads it. */
#pragma once

#include "attach/base/subprocess.h"

#define PERF_INSTALL_REMEDY "install it (Debian: linux-perf; Ubuntu: linux-tools-$(uname -r); Red Hat: perf)"

/* With a directory in place of ~/.debug, this goes between "perf" and its command. */
#define PERF_CACHE_OPTION "--buildid-dir"

/* As subprocess_start. words starts with "perf" and its command. */
pid_t perf_start(char **words, const struct subprocess_setup *setup, struct error *err);

/* Runs perf to its end. *output, which the caller frees, gets its stdout. Its stderr is the cause of a
 * failure, and is dropped otherwise. */
int perf_capture(char **words, char **output, struct error *err);

/* Why `perf record` ended with this status, from its stderr in the file log: before it began to sample, when
 * the code is -EAGAIN if another try may succeed; or later. */
int perf_explain_start(int status, int log, struct error *err);
int perf_explain_end(int status, int log, struct error *err);

/* Fails unless perf runs and is new enough. *version, which the caller frees, is like "perf version 6.1.187".
 */
int perf_check(char **version, struct error *err);
