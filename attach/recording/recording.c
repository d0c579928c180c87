#include "attach/recording/recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/history/pruning.h"

static int load_history(struct recording *recording, const char *path, struct error *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(err, "read %s", path);
    size_t size = (size_t)status.st_size;
    const char *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    int rc = bytes == MAP_FAILED ? fail_errno(err, "read %s", path)
                                 : history_parse(arraddnptr(recording->histories, 1), bytes, size, path, err);
    close(fd);
    return rc;
}

static int is_history(const struct dirent *entry)
{
    return strcmp(entry->d_name + strspn(entry->d_name, "0123456789"), HISTORY_SUFFIX) == 0;
}

static int load_histories(struct recording *recording, struct error *err)
{
    char *directory = recording_directory(recording->path);
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, is_history, versionsort);
    int rc = count < 0 && errno != ENOENT ? fail_errno(err, "read %s", directory) : 0;
    for (int i = 0; i < count; i++) {
        char *path = must_format("%s/%s", directory, entries[i]->d_name);
        if (rc == 0)
            rc = load_history(recording, path, err);
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(directory);
    return rc;
}

int recording_open(struct recording *recording, const char *path, struct error *err)
{
    *recording = (struct recording){ .path = path, .perf.in.fd = -1 };
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return fail(err, -errno, TEXT("cannot read %s: %s", path, strerror(errno)),
                    TEXT("%s", errno == EACCES
                                   ? "run as the user who recorded it"
                                   : "name a recording with -i, or make one with `perf-java record`"));
    int rc = perf_reader_open(&recording->perf, fd, path, err);
    if (rc < 0)
        return rc;
    side_records_read(&recording->side, &recording->perf);
    if (recording->perf.compressed)
        return fail(err, -ENOTSUP, TEXT("%s is compressed", path),
                    TEXT("record without -z, or unpack it with `perf inject -i %s -o NEW`", path));
    return load_histories(recording, err);
}

void recording_close(struct recording *recording)
{
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        struct history *history = &recording->histories[i];
        history_free(history);
        if (history->size)
            munmap((void *)history->bytes, history->size);
    }
    arrfree(recording->histories);
    side_records_free(&recording->side);
    perf_reader_close(&recording->perf);
}

void recording_prune(const struct recording *recording)
{
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        char *path = recording_history_path(recording->path, recording->histories[i].head.pid);
        history_prune(&recording->histories[i], path);
        free(path);
    }
}
