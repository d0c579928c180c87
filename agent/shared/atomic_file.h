/* Replaces a file in one step: readers see the old one or the new one, and a link at the path is replaced,
 * never followed. */
#pragma once

#include <limits.h>
#include <sys/types.h>

struct atomic_file {
    int fd;
    int dir;
    const char *path;
    char temporary[PATH_MAX];
};

/* path is relative to dir, which may be AT_FDCWD. Both must outlive file. */
int atomic_file_open(struct atomic_file *file, int dir, const char *path, mode_t mode);

/* Publishes the file if rc, the result of writing it, is 0. Otherwise the old file stays. Returns the first
 * failure. */
int atomic_file_finish(struct atomic_file *file, int rc);

int write_all(int fd, const void *bytes, size_t size);
