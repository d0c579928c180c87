#include "attach/store/segments/segment_repair.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/store/history/packing.h"
#include "attach/store/recording.h"

#define KILLED_CAVEAT "a recorder was killed, and up to a second before that is missing"

struct end_record {
    struct wire_head head;
    uint64_t reason;
};

/* The header comes first, so that it never covers more than is there. */
void segment_repair_cut(const struct store *store, uint64_t data_size)
{
    struct perf_file_head head;
    int fd = store_open_file(store, SAMPLES_FILE, O_RDWR);
    if (fd >= 0 && read(fd, &head, sizeof(head)) == sizeof(head) && data_size <= head.data.size) {
        head.data.size = data_size;
        memset(head.features, 0, sizeof(head.features));
        if (pwrite(fd, &head, sizeof(head), 0) == sizeof(head))
            (void)!ftruncate(fd, (off_t)(head.data.offset + data_size));
    }
    close_fd(&fd);
}

bool segment_repair_samples(struct store *store)
{
    struct recording recording;
    struct error ignored; /* views report a damaged file, which is left as it is */
    bool is_open = recording_load(&recording, store, &ignored) == 0, has_samples = recording.side.samples > 0;
    if (is_open && has_samples) {
        if (!recording.perf.cut && !recording.perf.header.features[PERF_FEATURE_SAMPLE_TIMES])
            segment_repair_cut(store, recording.perf.data.size);
        recording.about.samples = recording.side.samples_by_event[0];
        recording.about.all_samples = recording.side.samples;
        arrput(recording.about.caveats, must_format(KILLED_CAVEAT));
        about_store(&recording.about, store);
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

/* Only a file that has its end gets compressed. */
static bool is_packed(int fd)
{
    char start[sizeof(struct history_head) + sizeof(struct wire_head)];
    return pread(fd, start, sizeof(start), 0) == sizeof(start) && history_is_packed(start, sizeof(start));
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

/* Unless there are some. Without the file, a view would ask perf for native names, and warn of each library
 * that has gone since. */
static void make_empty_names(const struct store *store)
{
    struct history_writer writer;
    stored_names_create(&writer, store_create_file(store, NAMES_FILE));
    history_write_end(&writer, END_FINISHED, 0);
    history_writer_close(&writer);
}

static void repair_part(const struct store *store, const char *name, uint64_t end)
{
    struct stat status;
    int fd = store_open_file(store, name, O_RDWR);
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    if (status.st_size < (off_t)sizeof(struct history_head))
        store_remove_file(store, name);
    else if (!has_end_record(fd, status.st_size) && !is_packed(fd))
        end_records(fd, end);
    close(fd);
}

void segment_repair_names(const struct store *store, uint64_t end)
{
    char **names = files_list(store->parts);
    for (size_t i = 0; i < arrlenu(names); i++) {
        if (store_is_framed_file(names[i]))
            repair_part(store, names[i], end);
        else if (store_is_temporary(names[i]))
            store_remove_file(store, names[i]);
    }
    free_strings(names);
    make_empty_names(store);
}
