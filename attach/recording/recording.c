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
#include "attach/history/pruning.h"

#define ABOUT_SIZE_MAX ((size_t)16 << 20)

static int fail_to_read(const char *path, const char *remedy, struct error *err)
{
    int rc = fail_errno(err, "read %s", path);
    return fail(err, rc, err->cause, rc == -EACCES ? "run as the user who recorded it" : remedy);
}

static int map_part(struct recording *recording, const char *path, struct mapped_bytes *file,
                    struct error *err)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    *file = (struct mapped_bytes){ MAP_FAILED };
    if (fd >= 0 && fstat(fd, &status) == 0)
        *file = (struct mapped_bytes){ status.st_size ? mmap(NULL, (size_t)status.st_size, PROT_READ,
                                                             MAP_PRIVATE | MAP_POPULATE, fd, 0)
                                                      : "",
                                       (size_t)status.st_size };
    int rc = file->bytes == MAP_FAILED ? fail_to_read(path, "copy it again, or remove it", err) : 0;
    if (rc == 0 && file->size > 0)
        arrput(recording->files, *file);
    close_fd(&fd);
    return rc;
}

/* A file whose head never reached the disk, which was full or whose writer was killed, holds nothing. */
static int load_history(struct recording *recording, const char *path, struct error *err)
{
    struct mapped_bytes file;
    int rc = map_part(recording, path, &file, err);
    return rc < 0 || file.size == 0
               ? rc
               : history_parse(arraddnptr(recording->histories, 1), file.bytes, file.size, path, err);
}

static int load_names_file(struct recording *recording, struct error *err)
{
    struct mapped_bytes file;
    char *path = recording_names_path(recording->path);
    int rc = map_part(recording, path, &file, err);
    recording->has_names = rc == 0 && file.size > 0;
    if (recording->has_names)
        rc = stored_names_parse(&recording->names, file.bytes, file.size, path, err);
    free(path);
    return rc == -ENOENT ? 0 : rc;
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
    int rc = count < 0 && errno != ENOENT
                 ? fail_to_read(directory, "move it away, or copy the recording's own there", err)
                 : 0;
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

/* Plain perf can write a new perf.data beside the directory of an older one. */
static bool owns_directory(const struct recording *recording)
{
    const struct side_records *side = &recording->side;
    const struct perf_event *events = recording->perf.header.events;
    if (arrlen(events) > 0 && !events[0].attr.use_clockid)
        return false;
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        const struct history *history = &recording->histories[i];
        if (history->head.began <= side->last_time &&
            history_covers(history,
                           side->first_time > history->head.began ? side->first_time : history->head.began))
            return true;
    }
    return arrlen(recording->histories) == 0 || side->last_time == 0;
}

static void drop_directory(struct recording *recording)
{
    for (size_t i = 0; i < arrlenu(recording->histories); i++)
        history_free(&recording->histories[i]);
    arrfree(recording->histories);
    stored_names_free(&recording->names);
    recording->names = (struct stored_names){ 0 };
    recording->has_names = false;
}

static void load_about(struct recording *recording)
{
    char *path = recording_about_path(recording->path), *text;
    size_t size;
    if (!recording->has_foreign_directory && arrlen(recording->histories) > 0 &&
        files_read(files_open_entry(AT_FDCWD, path), ABOUT_SIZE_MAX, &text, &size) == 0) {
        about_parse(&recording->about, text, size);
        free(text);
    }
    free(path);
    for (size_t i = 0; i < arrlenu(recording->histories); i++)
        about_jvm(&recording->about, recording->histories[i].head.pid);
    about_complete(&recording->about, &recording->perf.header, &recording->side);
}

int recording_open(struct recording *recording, const char *path, struct error *err)
{
    *recording = (struct recording){ .path = path, .perf.in.fd = -1 };
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return fail_to_read(path, "name a recording with -i, or make one with `perf-java record`", err);
    int rc = perf_reader_open(&recording->perf, fd, path, err);
    if (rc < 0)
        return rc;
    side_records_read(&recording->side, &recording->perf);
    rc = load_histories(recording, err);
    if (rc < 0 || (rc = load_names_file(recording, err)) < 0)
        return rc;
    recording->has_foreign_directory = arrlen(recording->files) > 0 && !owns_directory(recording);
    if (recording->has_foreign_directory)
        drop_directory(recording);
    load_about(recording);
    return 0;
}

void recording_close(struct recording *recording)
{
    drop_directory(recording);
    for (size_t i = 0; i < arrlenu(recording->files); i++)
        munmap((void *)recording->files[i].bytes, recording->files[i].size);
    arrfree(recording->files);
    about_free(&recording->about);
    file_proofs_free(&recording->proofs);
    free_strings(recording->nameless);
    side_records_free(&recording->side);
    perf_reader_close(&recording->perf);
}

void recording_choose_event(struct recording *recording, size_t index)
{
    recording->side.main_event = index;
    recording->selection.only_main_event = true;
    about_complete(&recording->about, &recording->perf.header, &recording->side);
}

struct file_proofs *recording_proofs(struct recording *recording)
{
    if (!recording->proofs.files)
        file_proofs_find(&recording->proofs, &recording->perf, &recording->side);
    return &recording->proofs;
}

bool recording_has_history(const struct recording *recording, pid_t pid)
{
    for (size_t i = 0; i < arrlenu(recording->histories); i++)
        if (recording->histories[i].head.pid == pid)
            return true;
    return false;
}

void recording_prune(const struct recording *recording)
{
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        char *path = recording_history_path(recording->path, recording->histories[i].head.pid);
        history_prune(&recording->histories[i], path);
        free(path);
    }
}
