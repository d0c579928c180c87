#include "attach/recording/recording.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"

#define HISTORY_SUFFIX ".history"

char *recording_directory(const char *path)
{
    return must_format("%s.java", path);
}

char *recording_history_path(const char *path, pid_t pid)
{
    return must_format("%s.java/%d" HISTORY_SUFFIX, path, pid);
}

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

/* The code cache is announced again each time that it grows, so overlapping ranges are joined. */
static void add_generated(struct recording *recording, struct address_range range)
{
    for (size_t i = 0; i < arrlenu(recording->generated); i++) {
        struct address_range *known = &recording->generated[i];
        if (known->pid == range.pid && range.start <= known->end && known->start <= range.end) {
            known->start = range.start < known->start ? range.start : known->start;
            known->end = range.end > known->end ? range.end : known->end;
            return;
        }
    }
    arrput(recording->generated, range);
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
    struct perf_mapping mapping;
    for (struct perf_event_header *record; (record = perf_reader_next(&recording->perf));)
        if (perf_parse_mapping(record, &mapping) && (mapping.generated || strstr(mapping.path, "/jitted-")))
            add_generated(recording, (struct address_range){ mapping.pid, mapping.start, mapping.end });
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
    arrfree(recording->generated);
    perf_reader_close(&recording->perf);
}

struct history *recording_history(struct recording *recording, const struct perf_sample *sample)
{
    for (size_t i = 0; sample->attr->use_clockid && i < arrlenu(recording->histories); i++) {
        struct history *history = &recording->histories[i];
        if (history->head.pid == sample->pid && history_covers(history, sample->time))
            return history;
    }
    return NULL;
}

bool recording_is_generated(const struct recording *recording, pid_t pid, uint64_t address)
{
    for (size_t i = 0; i < arrlenu(recording->generated); i++) {
        const struct address_range *range = &recording->generated[i];
        if (range->pid == pid && address >= range->start && address < range->end)
            return true;
    }
    return false;
}

int recording_check_replaceable(const char *path, struct error *err)
{
    char *directory = recording_directory(path);
    DIR *entries = opendir(directory);
    bool is_ours = entries || errno == ENOENT;
    for (struct dirent *entry; is_ours && entries && (entry = readdir(entries));)
        is_ours = strstr(entry->d_name, HISTORY_SUFFIX) || strcmp(entry->d_name, "jit") == 0 ||
                  !entry->d_name[strspn(entry->d_name, ".")];
    if (entries)
        closedir(entries);
    if (!is_ours)
        fail(err, -EEXIST, TEXT("%s is in the way, and is not a recording of yours", directory),
             "move it, or record under another name with -o");
    free(directory);
    return is_ours ? 0 : -EEXIST;
}

void recording_remove(const char *path)
{
    char *directory = recording_directory(path);
    unlink(path);
    remove_tree(directory);
    free(directory);
}

int recording_move(const char *from, const char *to, struct error *err)
{
    char *old_directory = recording_directory(from), *new_directory = recording_directory(to);
    recording_remove(to);
    int rc = 0;
    if (rename(from, to) < 0 || (rename(old_directory, new_directory) < 0 && errno != ENOENT))
        rc = fail_errno(err, "move the recording %s to %s", from, to);
    free(old_directory);
    free(new_directory);
    return rc;
}
