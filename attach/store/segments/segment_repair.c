#include "attach/store/segments/segment_repair.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/output_file.h"
#include "attach/store/recording.h"

#define KILLED_CAVEAT "a recorder was killed, and up to a second before that is missing"

struct end_record {
    struct wire_head head;
    uint64_t reason;
};

static int open_for_repair(int directory, const char *name)
{
    struct stat status;
    int fd = openat(directory, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1))
        close_fd(&fd);
    return fd;
}

/* The header comes first, so that it never covers more than is there. */
void segment_repair_cut(const char *path, uint64_t data_size)
{
    struct perf_file_head head;
    int fd = open_for_repair(AT_FDCWD, path);
    if (fd >= 0 && read(fd, &head, sizeof(head)) == sizeof(head) && data_size <= head.data.size) {
        head.data.size = data_size;
        memset(head.features, 0, sizeof(head.features));
        if (pwrite(fd, &head, sizeof(head), 0) == sizeof(head))
            (void)!ftruncate(fd, (off_t)(head.data.offset + data_size));
    }
    close_fd(&fd);
}

bool segment_repair_samples(const char *path)
{
    struct recording recording;
    struct error ignored; /* views report a damaged file, which is left as it is */
    bool is_open = recording_open(&recording, path, &ignored) == 0, has_samples = recording.side.samples > 0;
    if (is_open && has_samples) {
        if (!recording.perf.cut && !recording.perf.header.features[PERF_FEATURE_SAMPLE_TIMES])
            segment_repair_cut(path, recording.perf.data.size);
        recording.about.samples = recording.side.samples;
        arrput(recording.about.caveats, must_format(KILLED_CAVEAT));
        about_store(&recording.about, path);
    }
    recording_close(&recording);
    return !is_open || has_samples;
}

static bool has_end_record(int fd, off_t size)
{
    struct end_record last;
    return size >= (off_t)sizeof(last) &&
           pread(fd, &last, sizeof(last), size - (off_t)sizeof(last)) == sizeof(last) &&
           last.head.type == WIRE_END && last.head.size == sizeof(last.reason) &&
           last.head.checksum == history_checksum(&last.head);
}

static bool put_end_record(int fd, size_t offset, uint64_t time)
{
    struct end_record record = { { .size = sizeof(record.reason), .type = WIRE_END, .time = time },
                                 END_FINISHED };
    record.head.checksum = history_checksum(&record.head);
    return pwrite(fd, &record, sizeof(record), (off_t)offset) == sizeof(record) &&
           ftruncate(fd, (off_t)(offset + sizeof(record))) == 0;
}

/* On a full disk the end record must fit into the blocks that the file has, so it takes the place of the last
 * records if no sample needs them. */
static void end_records(int fd, uint64_t end)
{
    char *bytes;
    size_t size, whole = sizeof(struct history_head), needed = whole;
    if (files_read(fcntl(fd, F_DUPFD_CLOEXEC, 0), SIZE_MAX, &bytes, &size) < 0)
        return;
    for (const struct wire_head *record;
         size >= whole && (record = history_next_record(bytes, size, &whole));)
        if (record->type != WIRE_TICK && record->time < end)
            needed = whole;
    if (size >= whole && !put_end_record(fd, whole, end))
        put_end_record(fd, needed, end);
    free(bytes);
}

/* Without the file, a view would ask perf for native names, and warn of each library that has gone since. */
static void make_empty_names(const char *path)
{
    char *names = recording_names_path(path);
    struct history_writer writer;
    stored_names_create(&writer, names);
    history_write_end(&writer, END_FINISHED, 0);
    history_writer_close(&writer);
    free(names);
}

static void repair_part(int directory, const char *name, uint64_t end)
{
    struct stat status;
    int fd = open_for_repair(directory, name);
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    if (status.st_size < (off_t)sizeof(struct history_head))
        unlinkat(directory, name, 0);
    else if (!has_end_record(fd, status.st_size))
        end_records(fd, end);
    close(fd);
}

void segment_repair_names(const char *path, uint64_t end)
{
    char *name = recording_directory(path);
    int directory = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *entries = directory < 0 ? NULL : fdopendir(directory);
    free(name);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (recording_is_history_name(entry->d_name) || strcmp(entry->d_name, NAMES_FILE) == 0)
            repair_part(directory, entry->d_name, end);
        else if (is_temporary_of(entry->d_name, ABOUT_FILE))
            unlinkat(directory, entry->d_name, 0);
    }
    if (faccessat(directory, NAMES_FILE, F_OK, 0) < 0 && errno == ENOENT)
        make_empty_names(path);
    closedir(entries);
}
