#include "attach/store/segments/segment_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/perf/header.h"
#include "attach/store/storage.h"

#define BLOCK_SIZE 512

int segment_create(const char *path)
{
    char *directory = recording_directory(path), *mark = recording_pending_path(path);
    int fd = mkdir(directory, 0700) < 0 ? -1 : open(mark, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int rc = fd < 0 ? -errno : 0;
    close_fd(&fd);
    free(mark);
    free(directory);
    return rc;
}

bool segment_is_pending(const char *path)
{
    char *mark = recording_pending_path(path);
    bool is_there = access(mark, F_OK) == 0;
    free(mark);
    return is_there;
}

static int open_directory(const char *path)
{
    char *name = recording_directory(path);
    int fd = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    free(name);
    return fd;
}

void segment_clear_pending(const char *path)
{
    int directory = open_directory(path);
    if (directory >= 0)
        unlinkat(directory, PENDING_FILE, 0);
    close_fd(&directory);
}

bool segment_is_published(const char *path)
{
    struct perf_file_head head;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno != ENOENT;
    ssize_t size = read(fd, &head, sizeof(head));
    close(fd);
    bool has_head = size == sizeof(head) && memcmp(head.magic, PERF_MAGIC, sizeof(head.magic)) == 0;
    return has_head ? head.data.size > 0 : size != 0;
}

static bool is_our_part(const char *name)
{
    return recording_is_history_name(name) || strcmp(name, NAMES_FILE) == 0 ||
           strcmp(name, PENDING_FILE) == 0 || strncmp(name, ABOUT_FILE, strlen(ABOUT_FILE)) == 0;
}

static uint64_t size_at(int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0
               ? (uint64_t)status.st_blocks * BLOCK_SIZE
               : 0;
}

/* Returns what the parts in path.java/ take. */
static uint64_t visit_parts(const char *path, bool removes)
{
    int fd = open_directory(path);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    uint64_t size = size_at(fd, ".");
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (is_our_part(entry->d_name) && removes)
            unlinkat(fd, entry->d_name, 0);
        else if (is_our_part(entry->d_name))
            size += size_at(fd, entry->d_name);
    }
    if (entries)
        closedir(entries);
    return size;
}

uint64_t segment_size(const char *path)
{
    return size_at(AT_FDCWD, path) + visit_parts(path, false);
}

/* The samples go first, so that no reader finds them without their names. */
void segment_remove(const char *path)
{
    char *directory = recording_directory(path);
    unlink(path);
    visit_parts(path, true);
    rmdir(directory);
    free(directory);
}
