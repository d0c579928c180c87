/* Opens the files that a process has mapped, in its container too. */
#pragma once

#include "attach/process/process.h"

/* path is as /proc or perf reports it, or NULL if the file was deleted. Returns a descriptor or a negative
 * errno. */
int mapped_file_open(const struct process *process, uint64_t start, uint64_t end, const char *path);

/* A path from /proc as the process sees it: without the prefix of a chroot. Points into path. */
const char *process_inner_path(const struct process *process, const char *path);
