/* Gets a descriptor from a helper, so that a mount that hangs costs only a short wait. Where no helpers are
 * used, or none can be started, the work is done here. */
#pragma once

#include "attach/os/helper.h"
#include "attach/os/process.h"

#define HUNG_MOUNT_REMEDY "check the JVM's mounts"

struct guarded_request {
    const struct process *process; /* the helper has its directory in /proc */
    const char *what;              /* with the process, tells this request from others */
    int (*open)(void *context);    /* returns a descriptor or a negative errno */
    void *context;
    int root;          /* another descriptor that open needs, or 0 */
    uint64_t patience; /* as for helper_wait */

    /* Fills the file in memory that stands for fd. Without this, fd itself is passed on, which is safe only
     * for an O_PATH descriptor or a file in memory. */
    int (*copy)(int fd, int to);
};

/* Returns what open does, or -ETIMEDOUT. The helper then goes on, and the same request later takes its
 * result in place of starting another. */
int guarded_open(const struct guarded_request *request);

/* For copy: the first few MiB, which is more than any text that we read. */
int guarded_copy_text(int fd, int to);

/* For open: a file in memory with this text. */
int guarded_text(const char *text);

/* Gives up the late requests that nobody has repeated, and collects the helpers that have ended. */
void guarded_files_tend(void);
