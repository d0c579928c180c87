#include "attach/store/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/store/history/packing.h"
#include "attach/store/history/pruning.h"

#define OPEN_ATTEMPTS 3

static int fail_to_read(const char *path, int code, const char *remedy, struct error *err)
{
    return fail(err, code, TEXT("cannot read %s: %s", path, strerror(-code)),
                code == -EACCES ? "run as the user who recorded it" : remedy);
}

/* A compressed file that is damaged stays as it is, and then reads as one that is cut short. */
static int unpack(struct mapped_bytes *file)
{
    size_t size = history_unpacked_size(file->bytes, file->size);
    if (size == 0)
        return 0;
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    struct mapped_bytes unused = { bytes, size };
    if (history_unpack(file->bytes, bytes)) {
        unused = *file;
        *file = (struct mapped_bytes){ bytes, size };
    }
    munmap((void *)unused.bytes, unused.size);
    return 0;
}

static int map_part(struct recording *recording, const char *name, struct mapped_bytes *file,
                    struct error *err)
{
    struct stat status;
    int fd = store_open_file(recording->store, name, O_RDONLY);
    *file = (struct mapped_bytes){ MAP_FAILED };
    if (fd >= 0 && fstat(fd, &status) == 0)
        *file = (struct mapped_bytes){ status.st_size ? mmap(NULL, (size_t)status.st_size, PROT_READ,
                                                             MAP_PRIVATE | MAP_POPULATE, fd, 0)
                                                      : "",
                                       (size_t)status.st_size };
    int rc = file->bytes != MAP_FAILED ? unpack(file) : fd < 0 ? fd : -errno;
    if (rc < 0)
        fail_to_read(STORE_PATH(recording->store, name), rc, "copy it again, or remove it", err);
    else if (strcmp(name, TIMELINE_FILE) != 0)
        recording->has_damaged_names |= history_is_packed(file->bytes, file->size);
    if (file->bytes != MAP_FAILED && file->size > 0)
        arrput(recording->files, *file);
    close_fd(&fd);
    return rc;
}

/* A file whose head never reached the disk, which was full or whose writer was killed, holds nothing. */
static int load_history(struct recording *recording, const char *name, struct error *err)
{
    struct mapped_bytes file;
    int rc = map_part(recording, name, &file, err);
    if (rc < 0 || file.size == 0)
        return rc;
    arrput(recording->processes, (struct recorded_process){ must_format("%s", name) });
    return history_parse(arraddnptr(recording->histories, 1), file.bytes, file.size,
                         STORE_PATH(recording->store, name), err);
}

static int load_names_file(struct recording *recording, struct error *err)
{
    struct mapped_bytes file;
    int rc = map_part(recording, NAMES_FILE, &file, err);
    recording->has_names = rc == 0 && file.size > 0;
    if (recording->has_names)
        rc = stored_names_parse(&recording->names, file.bytes, file.size,
                                STORE_PATH(recording->store, NAMES_FILE), err);
    return rc == -ENOENT ? 0 : rc;
}

static int load_histories(struct recording *recording, struct error *err)
{
    int parts = recording->store->parts, rc = 0;
    if (parts < 0 && parts != -ENOENT)
        return fail_to_read(TEXT("%s.java", recording->path), parts,
                            "move it away, or copy the recording's own there", err);
    char **names = files_list(parts);
    for (size_t i = 0; rc == 0 && i < arrlenu(names); i++)
        if (store_is_history(names[i]))
            rc = load_history(recording, names[i], err);
    free_strings(names);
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
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        history_free(&recording->histories[i]);
        free(recording->processes[i].history_name);
    }
    arrfree(recording->histories);
    arrfree(recording->processes);
    for (size_t i = 0; i < hmlenu(recording->histories_by_pid); i++)
        arrfree(recording->histories_by_pid[i].value);
    hmfree(recording->histories_by_pid);
    stored_names_free(&recording->names);
    recording->names = (struct stored_names){ 0 };
    recording->has_names = false;
}

static void index_histories(struct recording *recording)
{
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        pid_t pid = recording->histories[i].head.pid;
        size_t *indexes = hmget(recording->histories_by_pid, pid);
        arrput(indexes, i);
        hmput(recording->histories_by_pid, pid, indexes);
        recording->processes[i].about = SIZE_MAX;
    }
}

static void match_jvms(struct recording *recording)
{
    struct about *about = &recording->about;
    if (!recording->histories)
        return;
    for (size_t i = 0; i < arrlenu(about->jvms); i++) {
        const size_t *indexes = hmget(recording->histories_by_pid, about->jvms[i].pid);
        uint64_t start = about->jvms[i].process_start;
        for (size_t j = 0; j < arrlenu(indexes); j++)
            if (!start || start == recording->histories[indexes[j]].head.process_start)
                recording->processes[indexes[j]].about = i;
    }
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        const struct history_head *head = &recording->histories[i].head;
        if (recording->processes[i].about != SIZE_MAX)
            continue;
        recording->processes[i].about = arrlenu(about->jvms);
        about_add_jvm(about, &(struct about_jvm){ head->pid, .process_start = head->process_start });
    }
}

/* Without a history, only its times show that a description is this recording's. */
static void load_about(struct recording *recording)
{
    struct about *about = &recording->about;
    const struct side_records *side = &recording->side;
    if (!recording->has_foreign_directory && (recording->histories || recording->has_names))
        recording->has_lost_names = about_load(about, recording->store) && !recording->has_names;
    if (!recording->histories && about->end && side->first_sample > about->end)
        about_free(about);
    index_histories(recording);
    match_jvms(recording);
    recording->is_of_several = arrlen(about->jvms) > 1;
    about_complete(about, &recording->perf.header, side);
}

/* A segment's has no end until the segment is finished. */
static void load_timeline(struct recording *recording)
{
    struct mapped_bytes file;
    struct error ignored; /* the samples are worth showing without it */
    if (!recording->about.has_timeline && !recording->histories)
        return;
    bool is_pending = store_has_file(recording->store, PENDING_FILE),
         is_read = map_part(recording, TIMELINE_FILE, &file, &ignored) == 0;
    if (is_read)
        timeline_parse(&recording->timeline, file.bytes, file.size);
    recording->about.has_timeline |= is_read;
    recording->has_lost_timeline =
        is_read ? recording->timeline.is_cut && (!is_pending || history_is_packed(file.bytes, file.size))
                : recording->about.has_timeline;
}

int recording_load(struct recording *recording, struct store *store, struct error *err)
{
    *recording = (struct recording){ store->path, store, .perf.in.fd = -1 };
    int fd = store_open_file(store, SAMPLES_FILE, O_RDONLY);
    if (fd < 0)
        return fail_to_read(store->path, fd, "name a recording with -i, or make one with `perf-java record`",
                            err);
    int rc = perf_reader_open(&recording->perf, fd, store->path, err);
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
    load_timeline(recording);
    return 0;
}

/* A recorder that ends meanwhile can give us one half of each of two recordings. */
int recording_open(struct recording *recording, const char *path, struct error *err)
{
    for (int attempts = OPEN_ATTEMPTS;; recording_close(recording)) {
        int rc = recording_load(recording, store_open(path, true), err);
        recording->owns_store = true;
        if (--attempts == 0 || !store_is_displaced(recording->store))
            return rc;
    }
}

void recording_close(struct recording *recording)
{
    drop_directory(recording);
    for (size_t i = 0; i < arrlenu(recording->files); i++)
        munmap((void *)recording->files[i].bytes, recording->files[i].size);
    arrfree(recording->files);
    timeline_free(&recording->timeline);
    about_free(&recording->about);
    file_proofs_free(&recording->proofs);
    free_strings(recording->nameless);
    side_records_free(&recording->side);
    perf_reader_close(&recording->perf);
    if (recording->owns_store)
        store_close(recording->store);
}

uint64_t recording_selected_length(const struct recording *recording)
{
    const struct about *about = &recording->about;
    const struct selection *range = &recording->selection;
    uint64_t from = range->from > about->start ? range->from : about->start,
             to = range->to && range->to < about->end ? range->to : about->end;
    return to > from ? to - from : 0;
}

struct file_proofs *recording_proofs(struct recording *recording)
{
    if (!recording->proofs.files)
        file_proofs_find(&recording->proofs, &recording->perf, &recording->side);
    return &recording->proofs;
}

/* Where a pid has come round again, a sample is of the latest process that we had heard of by then. */
struct history *recording_history_at(struct recording *recording, pid_t pid, uint64_t time)
{
    const size_t *indexes = hmget(recording->histories_by_pid, pid);
    struct history *best = NULL;
    for (size_t i = 0; i < arrlenu(indexes); i++) {
        struct history *history = &recording->histories[indexes[i]];
        bool is_later = best && history->head.began > best->head.began;
        if (!best || (is_later ? history->head.began <= time : best->head.began > time))
            best = history;
    }
    return best && history_covers(best, time) ? best : NULL;
}

bool recording_has_history(struct recording *recording, pid_t pid)
{
    return hmgeti(recording->histories_by_pid, pid) >= 0;
}

void recording_prune(const struct recording *recording)
{
    for (size_t i = 0; i < arrlenu(recording->histories); i++)
        store_replace_file(recording->store, recording->processes[i].history_name, history_write_pruned,
                           &recording->histories[i]);
}
