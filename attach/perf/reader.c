#include "attach/perf/reader.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/perf/other_formats.h"
#include "attach/perf/record_parser.h"

#define STREAM_HEAD_SIZE 16
#define RECORD_TYPE_MAX 127 /* far above any that the kernel or perf has */
#define TRAILING_BYTES_MAX ((uint64_t)256 << 20)

/* Two kinds of record are followed by bytes that their size leaves out. */
static uint64_t trailing_bytes(const struct perf_event_header *record)
{
    if (record->type == PERF_RECORD_TRACING_DATA && record->size >= sizeof(*record) + sizeof(uint32_t))
        return *(const uint32_t *)(record + 1);
    if (record->type == PERF_RECORD_AUXTRACE && record->size >= sizeof(*record) + sizeof(uint64_t))
        return *(const uint64_t *)(record + 1);
    return 0;
}

static struct perf_event_header *take_any(struct perf_reader *reader)
{
    struct inbox *in = &reader->in;
    size_t unread = in->end - in->start;
    if (reader->cut || reader->left == 0 || unread < sizeof(struct perf_event_header))
        return NULL;
    if (in->start % 8 != 0) /* perf does not pad all of its own records */
        inbox_compact(in);
    struct perf_event_header *record = (struct perf_event_header *)(in->bytes + in->start);
    if (unread < record->size)
        return NULL;
    uint64_t trailing = trailing_bytes(record), size = record->size + trailing;
    reader->cut = record->size < sizeof(*record) || trailing > TRAILING_BYTES_MAX || size > reader->left;
    if (reader->cut || unread < size)
        return NULL;
    in->start += size;
    reader->left -= size;
    reader->record_size = size;
    return record;
}

/* In a file, that record is only for stock perf: see begin_packing in writer.c. */
static bool describes_packing(const struct perf_event_header *record)
{
    return record->type == PERF_RECORD_FEATURE && record->size >= sizeof(*record) + sizeof(uint64_t) &&
           *(const uint64_t *)(record + 1) == PERF_FEATURE_COMPRESSED;
}

static struct perf_event_header *take_record(struct perf_reader *reader)
{
    for (;;) {
        struct perf_event_header *record =
            reader->unpacker ? unpacker_next(reader->unpacker, &reader->cut) : NULL;
        if (record) {
            reader->record_size = record->size;
            return record;
        }
        if (!(record = take_any(reader)))
            return NULL;
        if (!unpacker_feed(&reader->unpacker, record) &&
            !(reader->is_stream ? perf_header_absorb(&reader->header, record) : describes_packing(record)))
            return record;
    }
}

static bool is_damaged(struct perf_reader *reader, const struct perf_event_header *record)
{
    struct perf_sample sample;
    return record->type == PERF_RECORD_SAMPLE ? !perf_parse_sample(&reader->header, record, &sample)
                                              : record->type == 0 || record->type > RECORD_TYPE_MAX;
}

struct perf_event_header *perf_reader_next(struct perf_reader *reader)
{
    struct perf_event_header *record;
    while (!(record = take_record(reader)) && !reader->cut && reader->left > 0)
        reader->cut = inbox_fill(&reader->in) <= 0;
    if (record ? !is_damaged(reader, record) : !unpacker_is_within_record(reader->unpacker))
        return record;
    reader->cut = true;
    return NULL;
}

/* The table of features that perf adds at the end reads as a record of size 0, and so ends the records. */
struct perf_event_header *perf_reader_follow(struct perf_reader *reader)
{
    struct perf_event_header *record;
    while (!(record = take_record(reader)) && !reader->cut && inbox_fill(&reader->in) > 0)
        continue;
    return record;
}

uint64_t perf_reader_position(const struct perf_reader *reader)
{
    return reader->data.offset + (reader->data.size - reader->left);
}

void perf_reader_rewind(struct perf_reader *reader)
{
    lseek(reader->in.fd, (off_t)reader->data.offset, SEEK_SET);
    reader->in.start = reader->in.end = 0;
    reader->left = reader->data.size;
    reader->cut = false;
    unpacker_free(&reader->unpacker);
    if (reader->is_stream)
        perf_header_free(&reader->header);
}

/* NULL unless it lies within the file. The caller frees it. */
static char *read_section(int fd, struct perf_section section, uint64_t file_size)
{
    if (section.offset > file_size || section.size > file_size - section.offset)
        return NULL;
    char *bytes = must_realloc(NULL, section.size);
    if (pread(fd, bytes, section.size, (off_t)section.offset) == (ssize_t)section.size)
        return bytes;
    free(bytes);
    return NULL;
}

/* *bytes_left keeps sections that overlap from costing more than the file's size. */
static char *read_once(int fd, struct perf_section section, uint64_t file_size, uint64_t *bytes_left)
{
    if (section.size > *bytes_left)
        return NULL;
    *bytes_left -= section.size;
    return read_section(fd, section, file_size);
}

static bool read_events(struct perf_reader *reader, const struct perf_file_head *head, uint64_t file_size)
{
    char *entries = read_section(reader->in.fd, head->attrs, file_size);
    bool valid =
        entries && head->attr_size > sizeof(struct perf_section) && head->attr_size <= head->attrs.size;
    uint64_t bytes_left = file_size;
    for (uint64_t at = 0; valid && at + head->attr_size <= head->attrs.size; at += head->attr_size) {
        struct perf_section place;
        size_t attr_size = head->attr_size - sizeof(place);
        memcpy(&place, entries + at + attr_size, sizeof(place));
        char *ids = read_once(reader->in.fd, place, file_size, &bytes_left);
        valid = ids && perf_header_add_event(&reader->header, entries + at, attr_size, ids, place.size);
        free(ids);
    }
    free(entries);
    return valid;
}

static void read_features(struct perf_reader *reader, const struct perf_file_head *head, uint64_t file_size)
{
    uint64_t table = head->data.offset + head->data.size, bytes_left = file_size;
    for (unsigned feature = 0; feature < PERF_FEATURE_COUNT; feature++) {
        struct perf_section place;
        if (!(head->features[feature / 64] >> feature % 64 & 1))
            continue;
        if (pread(reader->in.fd, &place, sizeof(place), (off_t)table) != sizeof(place))
            return;
        table += sizeof(place);
        char *bytes = read_once(reader->in.fd, place, file_size, &bytes_left);
        if (bytes)
            perf_header_append_feature(&reader->header, feature, bytes, place.size);
        free(bytes);
    }
}

bool perf_reader_follow_to_end(struct perf_reader *reader)
{
    struct perf_file_head head;
    struct stat status;
    if (fstat(reader->in.fd, &status) < 0 || pread(reader->in.fd, &head, sizeof(head), 0) != sizeof(head) ||
        head.data.offset + head.data.size != perf_reader_position(reader))
        return false;
    if (!reader->header.features[PERF_FEATURE_MACHINE])
        read_features(reader, &head, (uint64_t)status.st_size);
    return true;
}

int perf_reader_open(struct perf_reader *reader, int fd, const char *name, struct error *err)
{
    *reader = (struct perf_reader){ .in.fd = fd };
    struct perf_file_head head = { 0 };
    struct stat status;
    if (other_formats_refuse(fd, name, err) < 0)
        return err->code;
    if (fstat(fd, &status) < 0 || pread(fd, &head, sizeof(head), 0) < STREAM_HEAD_SIZE ||
        memcmp(head.magic, PERF_MAGIC, sizeof(head.magic)) != 0)
        return fail(err, -EINVAL, TEXT("%s is not a perf recording", name),
                    "make one with `perf-java record`");
    uint64_t file_size = (uint64_t)status.st_size;
    reader->is_stream = head.size == STREAM_HEAD_SIZE;
    if (reader->is_stream) {
        reader->data = (struct perf_section){ STREAM_HEAD_SIZE, file_size - STREAM_HEAD_SIZE };
    } else if (!read_events(reader, &head, file_size) || head.data.offset > file_size) {
        return fail(err, -EINVAL, TEXT("the header of %s is damaged, so nothing in it can be read", name),
                    "copy or record it again");
    } else if (head.data.size == 0 || head.data.size > file_size) {
        /* Its writer was killed, or its end is missing. A size that cannot be reached marks it as cut. */
        reader->data = (struct perf_section){ head.data.offset, UINT64_MAX };
    } else {
        reader->data = head.data;
        read_features(reader, &head, file_size);
    }
    perf_reader_rewind(reader);
    return 0;
}

void perf_reader_close(struct perf_reader *reader)
{
    inbox_close(&reader->in);
    unpacker_free(&reader->unpacker);
    perf_header_free(&reader->header);
}
