/* Runs perf. It reports failures in English only, and this is the one place that reads it. */
#pragma once

#include "attach/base/subprocess.h"

#define PERF_INSTALL_REMEDY "install it (Debian: linux-perf; Ubuntu: linux-tools-$(uname -r); Red Hat: perf)"

/* As subprocess_start. words starts with "perf" and its command. */
pid_t perf_start(char **words, const struct subprocess_setup *setup, struct error *err);

/* Runs perf to its end. *output, which the caller frees, gets its stdout. Its stderr is the cause of a
 * failure, and is dropped otherwise. */
int perf_capture(char **words, char **output, struct error *err);

/* Why `perf record` ended with this status, from its stderr in the file log. The code is -EACCES for a lack
 * of rights, -EAGAIN if another try may succeed, or else -EIO. */
int perf_explain_recording(int status, int log, struct error *err);

/* Like "perf version 6.1.187", or NULL if perf does not run. The caller frees it. */
char *perf_version(void);
