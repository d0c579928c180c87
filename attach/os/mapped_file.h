/* Opens the files that a process has mapped, in its container too. */
#pragma once

#include <sys/stat.h>

#include "attach/os/process.h"

#define DELETED_FILE_REMEDY                                                                                  \
    "run as root (in a container, with CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN), or restart the JVM"

/* path is as /proc or perf reports it, or NULL if the file was deleted. With an inode other than 0, another
 * file at that place is -ESTALE. Returns a descriptor or a negative errno. */
int mapped_file_open(const struct process *process, uint64_t start, uint64_t end, const char *path,
                     uint64_t inode);

/* inode is from a mapping. overlayfs shows stat the same number with its own in the high bits. */
static inline bool is_inode_of(uint64_t inode, const struct stat *status)
{
    return inode && (uint32_t)inode == (uint32_t)status->st_ino;
}

/* A path from /proc as the process sees it: without the prefix of a chroot. Points into path. */
const char *process_inner_path(const struct process *process, const char *path);
