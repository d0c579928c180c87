#include "attach/os/leases.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/base/files.h"

/* A lease has a line such as "lock:\t1: LEASE  ACTIVE    WRITE 1234 08:01:5678 0 EOF". */
static bool has_write_lease(const struct process *process, const char *fd)
{
    char *text;
    const char *lease =
        process_read(process, TEXT("fdinfo/%s", fd), &text, NULL) == 0 ? strstr(text, " LEASE ") : NULL;
    bool has = lease && memmem(lease, strcspn(lease, "\n"), " WRITE ", strlen(" WRITE "));
    free(text);
    return has;
}

/* /proc/locks would be simpler, but reading it holds up every file lock on the machine. Paths are compared,
 * because stat can hang on another mount, and fdinfo of an epoll descriptor blocks its event loop. */
bool process_holds_write_lease(const struct process *process, int located)
{
    char path[PATH_MAX], other[PATH_MAX];
    ssize_t size = readlink(files_fd_path(located, NULL).text, path, sizeof(path));
    DIR *fds = size > 0 ? opendir(files_fd_path(process->proc, "fd").text) : NULL;
    if (!fds)
        return false;
    bool holds = false;
    for (struct dirent *fd; !holds && (fd = readdir(fds));)
        holds = readlinkat(dirfd(fds), fd->d_name, other, sizeof(other)) == size &&
                memcmp(path, other, (size_t)size) == 0 && has_write_lease(process, fd->d_name);
    closedir(fds);
    return holds;
}
