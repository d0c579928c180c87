#include "attach/maps/map_publisher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/files.h"
#include "attach/base/output_file.h"

struct map_path map_path(pid_t pid)
{
    struct map_path path;
    snprintf(path.text, sizeof(path.text), "/tmp/perf-%d.map", pid);
    return path;
}

struct map_path map_inner_name(const struct jvm *jvm)
{
    struct map_path name;
    snprintf(name.text, sizeof(name.text), "perf-%d.map", jvm->inner_pid);
    return name;
}

bool map_is_shared(const struct jvm *jvm)
{
    int tmp = open("/tmp", O_PATH | O_CLOEXEC);
    bool shared = jvm->pid == jvm->inner_pid && files_are_same(tmp, jvm->tmp);
    close_fd(&tmp);
    return shared;
}

static int copy(int from, size_t size, map_sink *sink, void *context)
{
    static char buffer[128 * 1024];
    int rc = 0;
    for (ssize_t got; rc == 0 && size > 0; size -= (size_t)got) {
        got = read(from, buffer, size < sizeof(buffer) ? size : sizeof(buffer));
        if (got <= 0)
            return got < 0 ? -errno : -EIO;
        rc = sink(context, buffer, (size_t)got);
    }
    return rc;
}

/* fd is the result of opening or locating inner_path. */
static int check_written_map(const struct jvm *jvm, const char *inner_path, int fd, size_t *size,
                             struct error *err)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != jvm->process.status.uid)
        return fail(err, -ENOENT,
                    TEXT("the map %s of JVM %d was removed or replaced at once", inner_path, jvm->pid),
                    "try again");
    *size = (size_t)status.st_size;
    if (*size > MAP_FILE_MAX)
        return fail(err, -EFBIG, TEXT("the map of JVM %d is larger than the limit of 4 GiB", jvm->pid),
                    "leave out --inline");
    return 0;
}

int map_fetch(const struct jvm *jvm, const char *inner_path, const char *path, struct error *err)
{
    struct output_file out;
    size_t size = 0;
    int fd = path ? jvm_open_file(jvm, inner_path) : jvm_locate_file(jvm, inner_path),
        rc = check_written_map(jvm, inner_path, fd, &size, err);
    if (rc == 0 && path && (rc = output_replace(&out, path, 0600, err)) == 0)
        rc = output_finish(&out, copy(fd, size, map_sink_fd, &out.file.fd), err);
    close_fd(&fd);
    return rc;
}

int map_fetch_to_sink(const struct jvm *jvm, const char *inner_path, map_sink *sink, void *context,
                      struct error *err)
{
    size_t size = 0;
    int fd = jvm_open_file(jvm, inner_path), rc = check_written_map(jvm, inner_path, fd, &size, err);
    if (rc == 0 && (rc = copy(fd, size, sink, context)) < 0)
        fail(err, rc, TEXT("cannot read the map %s of JVM %d: %s", inner_path, jvm->pid, strerror(-rc)),
             "try again");
    close_fd(&fd);
    return rc;
}

int map_save(const char *path, mode_t mode, struct symtab *tab, const struct style *style, struct error *err)
{
    struct output_file out;
    int rc = output_open(&out, path, mode, err);
    return rc < 0 ? rc
                  : output_finish(
                        &out, map_write(tab, NULL, style, MAP_ALIGNED_PARTS, map_sink_fd, &out.file.fd), err);
}

int map_save_for_perf(pid_t pid, struct symtab *tab, const struct style *style, struct error *err)
{
    struct output_file out;
    struct map_path path = map_path(pid);
    int rc = output_replace(&out, path.text, 0600, err);
    return rc < 0 ? rc
                  : output_finish(
                        &out, map_write(tab, NULL, style, MAP_ALIGNED_PARTS, map_sink_fd, &out.file.fd), err);
}

/* As the JVM's user, so that its agent can replace the file later. */
static int save_inside(const struct jvm *jvm, struct symtab *tab, const struct style *style)
{
    struct map_path name = map_inner_name(jvm);
    struct atomic_file file;
    int rc = process_assume_identity(&jvm->process);
    if (rc < 0)
        return rc;
    rc = atomic_file_open(&file, jvm->tmp, name.text, 0600);
    if (rc == 0)
        rc = atomic_file_finish(&file, map_write(tab, NULL, style, MAP_ALIGNED_PARTS, map_sink_fd, &file.fd));
    process_resume_identity();
    return rc;
}

bool map_clear_way(const struct jvm *jvm, int code)
{
    return (code == -EPERM || code == -EISDIR) && files_remove(jvm->tmp, map_inner_name(jvm).text) == 0;
}

int map_publish(const struct jvm *jvm, struct symtab *tab, const struct style *style, struct error *err)
{
    int rc = save_inside(jvm, tab, style);
    if (map_clear_way(jvm, rc))
        rc = save_inside(jvm, tab, style);
    /* perf looks in our /tmp if it finds no map in the JVM's. */
    bool has_no_place = (rc == -EROFS || jvm->tmp < 0) && !map_is_shared(jvm) &&
                        faccessat(jvm->tmp, map_inner_name(jvm).text, F_OK, 0) < 0;
    if (rc < 0 && !has_no_place)
        return fail(
            err, rc,
            TEXT("cannot write %s for JVM %d: %s", map_path(jvm->inner_pid).text, jvm->pid, strerror(-rc)),
            output_remedy(rc));
    return map_is_shared(jvm) ? 0 : map_save_for_perf(jvm->pid, tab, style, err);
}
