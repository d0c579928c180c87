#include "attach/process/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "attach/base/files.h"

const char *process_inner_path(const struct process *process, const char *path)
{
    char root[PATH_MAX];
    ssize_t size = readlinkat(process->proc, "root", root, sizeof(root));
    bool prefixed = size > 1 && strncmp(path, root, (size_t)size) == 0 && (!path[size] || path[size] == '/');
    return prefixed ? path + size : path;
}

static int locate_by_path(const struct process *process, const char *path)
{
    int root = openat(process->proc, "root", O_PATH | O_CLOEXEC);
    int located = root < 0 ? -errno : files_locate(root, process_inner_path(process, path));
    close_fd(&root);
    return located;
}

/* map_files gives the very file, even a deleted one, but only to root. */
int mapped_file_open(const struct process *process, uint64_t start, uint64_t end, const char *path)
{
    int located =
        openat(process->proc, TEXT("map_files/%llx-%llx", (unsigned long long)start, (unsigned long long)end),
               O_PATH | O_CLOEXEC);
    if (located < 0)
        located = path ? locate_by_path(process, path) : -ENOENT;
    return files_open_located(located);
}
