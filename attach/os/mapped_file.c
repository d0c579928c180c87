#include "attach/os/mapped_file.h"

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

/* Of a file that overlayfs has copied up, the mapping's inode is not stat's. */
static bool links_to(const struct process *process, const char *entry, const char *path)
{
    char target[PATH_MAX] = "";
    return readlinkat(process->proc, entry, target, sizeof(target) - 1) > 0 &&
           strncmp(target, path, strlen(path)) == 0;
}

/* map_files gives the very file, even a deleted one, but only to root. */
int mapped_file_open(const struct process *process, uint64_t start, uint64_t end, const char *path,
                     uint64_t inode)
{
    const char *entry = TEXT("map_files/%llx-%llx", (unsigned long long)start, (unsigned long long)end);
    int located = openat(process->proc, entry, O_PATH | O_CLOEXEC);
    bool is_proved = !inode || (located >= 0 && path && links_to(process, entry, path));
    if (located < 0)
        located = path ? locate_by_path(process, path) : -ENOENT;
    struct stat status;
    if (located >= 0 && !is_proved && (fstat(located, &status) < 0 || !is_inode_of(inode, &status))) {
        close(located);
        return -ESTALE;
    }
    return files_open_located(located);
}
