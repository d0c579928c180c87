#include "attach/base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"

#define OVERWRITTEN_SIZE_MAX (16 << 20)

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

bool output_is_stdout(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

int output_open(struct output_file *out, const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    bool is_stdout = output_is_stdout(path);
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

bool is_lack_of_space(int code)
{
    return code == -ENOSPC || code == -EDQUOT;
}

/* A longer text first gets its room in blanks, so that the old one is still whole if there is none. */
int output_overwrite(int dir, const char *name, const char *text)
{
    struct stat status;
    int fd = openat(dir, name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1 ||
        status.st_size > OVERWRITTEN_SIZE_MAX) {
        close(fd);
        return -EINVAL;
    }
    size_t old_size = (size_t)status.st_size, size = strlen(text) > old_size ? strlen(text) : old_size;
    char *padded = must_format("%*s", (int)size, "");
    int rc = lseek(fd, 0, SEEK_END) < 0 ? -errno : write_all(fd, padded, size - old_size);
    memcpy(padded, text, strlen(text)); // NOLINT(bugprone-not-null-terminated-result): blanks follow
    if (rc == 0)
        rc = lseek(fd, 0, SEEK_SET) < 0 ? -errno : write_all(fd, padded, size);
    free(padded);
    close(fd);
    return rc;
}

int output_replace_json(int dir, const char *name, const char *text, bool syncs)
{
    struct atomic_file out;
    int rc = dir < 0 ? dir : text ? atomic_file_open(&out, dir, name, 0600) : -ENOMEM;
    if (rc == 0) {
        rc = write_all(out.fd, text, strlen(text));
        rc = atomic_file_finish(&out, rc == 0 && syncs && fsync(out.fd) < 0 ? -errno : rc);
    }
    return is_lack_of_space(rc) && output_overwrite(dir, name, text) == 0 ? 0 : rc;
}

bool is_temporary_of(const char *name, const char *target)
{
    size_t size = strlen(target);
    if (strncmp(name, target, size) != 0 || name[size] != '.')
        return false;
    size_t digits = strspn(name + size + 1, "0123456789abcdef");
    return digits > 0 && strcmp(name + size + 1 + digits, ".tmp") == 0;
}
