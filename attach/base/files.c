#include "attach/base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"

#define LINKS_MAX 40
#define DEPTH_MAX 128

/* openat2 would do this, but many production kernels are older than 5.6. */
struct walk {
    int dirs[DEPTH_MAX]; /* [0] is the root, which is borrowed */
    int depth, links;
    char rest[PATH_MAX];
};

static void climb_to(struct walk *walk, int depth)
{
    while (walk->depth > depth)
        close(walk->dirs[walk->depth--]);
}

static int step(struct walk *walk)
{
    char name[PATH_MAX];
    const char *start = walk->rest + strspn(walk->rest, "/");
    size_t size = strcspn(start, "/");
    *(char *)mempcpy(name, start, size) = '\0';
    memmove(walk->rest, start + size, strlen(start + size) + 1);
    if (size == 0 || strcmp(name, ".") == 0)
        return 0;
    if (strcmp(name, "..") == 0) {
        climb_to(walk, walk->depth > 0 ? walk->depth - 1 : 0);
        return 0;
    }
    if (walk->depth + 1 == DEPTH_MAX)
        return -ENAMETOOLONG;

    int fd = openat(walk->dirs[walk->depth], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    char target[PATH_MAX];
    ssize_t length = readlinkat(fd, "", target, sizeof(target));
    if (length <= 0) {
        walk->dirs[++walk->depth] = fd;
        return 0;
    }
    close(fd);
    size_t rest_size = strlen(walk->rest) + 1;
    if (++walk->links > LINKS_MAX || (size_t)length + rest_size > sizeof(walk->rest))
        return -ELOOP;
    memmove(walk->rest + length, walk->rest, rest_size);
    memcpy(walk->rest, target, (size_t)length);
    if (target[0] == '/')
        climb_to(walk, 0);
    return 0;
}

int files_locate(int root, const char *path)
{
    struct walk walk = { .dirs = { root } };
    int rc = snprintf(walk.rest, sizeof(walk.rest), "%s", path) < (int)sizeof(walk.rest) ? 0 : -ENAMETOOLONG;
    while (rc == 0 && walk.rest[0])
        rc = step(&walk);
    if (rc == 0 && (rc = fcntl(walk.dirs[walk.depth], F_DUPFD_CLOEXEC, 0)) < 0)
        rc = -errno;
    climb_to(&walk, 0);
    return rc;
}

struct fd_path files_fd_path(int fd, const char *name)
{
    struct fd_path path;
    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d%s%s", fd, name ? "/" : "", name ? name : "");
    return path;
}

int files_open_located(int located)
{
    if (located < 0)
        return located;
    struct stat status;
    int fd = -EINVAL;
    if (fstat(located, &status) == 0 && S_ISREG(status.st_mode) &&
        (fd = open(files_fd_path(located, NULL).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) < 0)
        fd = -errno;
    close(located);
    return fd;
}

int files_open_entry(int dir, const char *name)
{
    int located = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return located < 0 ? -errno : files_open_located(located);
}

int files_read(int fd, size_t limit, char **text, size_t *size)
{
    *text = NULL;
    if (fd < 0)
        return fd;
    size_t used = 0, capacity = 0;
    char *bytes = NULL;
    ssize_t got;
    do {
        if (used == capacity) {
            capacity = capacity ? 2 * capacity : 32768;
            bytes = must_realloc(bytes, capacity + 1);
        }
        got = read(fd, bytes + used, capacity - used);
        used += got > 0 ? (size_t)got : 0;
    } while (got > 0 && used <= limit);
    int rc = got < 0 ? -errno : used > limit ? -EFBIG : 0;
    close(fd);
    if (rc < 0) {
        free(bytes);
        return rc;
    }
    bytes[used] = '\0';
    *text = bytes;
    if (size)
        *size = used;
    return 0;
}

char **files_list(int dir)
{
    char **names = NULL;
    struct dirent **entries = NULL;
    for (int i = 0, count = scandirat(dir, ".", &entries, NULL, versionsort); i < count; i++) {
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
            arrput(names, must_format("%s", entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return names;
}

int files_remove(int dir, const char *name)
{
    struct stat status;
    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -errno;
    return unlinkat(dir, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) == 0 ? 0 : -errno;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

bool files_are_same(int fd, int other)
{
    struct stat a, b;
    return fstat(fd, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
