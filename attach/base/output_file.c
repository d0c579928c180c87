#include "attach/base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/waiting.h"

const char *output_remedy(int code)
{
    return code == -ENOSPC || code == -EDQUOT  ? "free some space"
           : code == -EINTR                    ? "start the reader of that FIFO"
           : code == -EPERM || code == -EISDIR ? "have its owner or root remove what is there"
                                               : "check the path and its permissions";
}

static int explain(const struct output_file *out, int rc, struct error *err)
{
    return rc == 0
               ? 0
               : fail(err, rc, TEXT("cannot write %s: %s", out->path, strerror(-rc)),
                      TEXT("%s%s", output_remedy(rc), out->is_fixed ? "" : ", or write elsewhere with -o"));
}

/* A FIFO opens once it has a reader, and a plain open would wait for that through any interrupt. */
static int open_existing(const char *path, bool is_fifo)
{
    int fd, rc;
    uint64_t pause = 0;
    while ((fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0 && errno == ENXIO && is_fifo)
        if ((rc = back_off(&pause, -1, NO_DEADLINE)) < 0)
            return rc;
    if (fd < 0)
        return -errno;
    fcntl(fd, F_SETFL, 0);
    return fd;
}

int output_replace(struct output_file *out, const char *path, mode_t mode, struct error *err)
{
    *out = (struct output_file){ .path = path, .is_fixed = true };
    return explain(out, atomic_file_open(&out->file, AT_FDCWD, path, mode), err);
}

int output_open(struct output_file *out, const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    bool is_stdout = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    bool is_device = strncmp(path, "/dev/", 5) == 0 && strncmp(path, "/dev/shm/", 9) != 0;
    bool is_fifo = stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
    *out = (struct output_file){ .path = path, .direct = is_stdout || is_device || is_fifo };
    if (!out->direct)
        return explain(out, atomic_file_open(&out->file, AT_FDCWD, path, mode), err);
    if (!is_stdout)
        out->file.fd = open_existing(path, is_fifo);
    else if ((out->file.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) < 0)
        out->file.fd = -errno;
    return explain(out, out->file.fd < 0 ? out->file.fd : 0, err);
}

int output_finish(struct output_file *out, int rc, struct error *err)
{
    if (out->direct)
        close(out->file.fd);
    return explain(out, out->direct ? rc : atomic_file_finish(&out->file, rc), err);
}

void output_abandon(struct output_file *out)
{
    struct error ignored;
    output_finish(out, -ECANCELED, &ignored);
}
