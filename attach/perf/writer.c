#include "attach/perf/writer.h"

#include <errno.h>
#include <unistd.h>

#include "agent/shared/atomic_file.h"
#include "attach/base/collections.h"

#define FLUSH_SIZE ((size_t)256 * 1024)

/* Returns the number of bytes written: all, or none that count. */
static size_t flush(struct perf_writer *writer)
{
    size_t size = arrlenu(writer->buffer);
    if (!writer->error)
        writer->error = write_all(writer->fd, writer->buffer, size);
    arrclear(writer->buffer);
    return writer->error ? 0 : size;
}

static void put_attr(struct perf_writer *writer, struct perf_event event, uint32_t size)
{
    if (writer->has_walked_stacks)
        perf_event_drop_stack_copy(&event);
    memcpy(event.attr_bytes + offsetof(struct perf_event_attr, size), &size, sizeof(size));
    append_bytes(&writer->buffer, event.attr_bytes, size);
}

/* perf refuses a file whose events are larger than its own, even if the rest is all zero. */
static uint32_t needed_attr_size(const struct perf_event *events)
{
    uint32_t size = PERF_ATTR_SIZE_VER5;
    for (size_t i = 0; i < arrlenu(events); i++)
        for (uint32_t at = size; at < events[i].attr.size; at++)
            size = events[i].attr_bytes[at] ? (at / 8 + 1) * 8 : size;
    return size;
}

/* A file has its features only once it is finished. So that perf can unpack it before that, and after a kill,
 * this one also comes as the first record, as it does in perf's stream. */
static void begin_packing(struct perf_writer *writer)
{
    struct {
        struct perf_event_header head;
        uint64_t feature;
    } record = { { PERF_RECORD_FEATURE }, PERF_FEATURE_COMPRESSED };
    writer->packer = packer_create();
    append_bytes(&writer->buffer, &record, sizeof(record));
    packer_describe(writer->packer, &writer->buffer);
    while (arrlenu(writer->buffer) % 8 != 0)
        arrput(writer->buffer, 0);
    record.head.size = (uint16_t)arrlenu(writer->buffer);
    memcpy(writer->buffer, &record.head, sizeof(record.head));
    writer->head.data.size += flush(writer);
}

/* As with perf, the size of the data stays 0 until the end, which marks a file whose writer was killed. */
static void begin(struct perf_writer *writer)
{
    const struct perf_event *events = writer->header->events;
    struct perf_file_head *head = &writer->head;
    uint32_t attr_size = needed_attr_size(events);
    memcpy(head->magic, PERF_MAGIC, sizeof(head->magic));
    head->size = sizeof(*head);
    head->attr_size = attr_size + sizeof(struct perf_section);
    head->attrs = (struct perf_section){ sizeof(*head), arrlenu(events) * head->attr_size };
    append_bytes(&writer->buffer, head, sizeof(*head));

    struct perf_section ids = { head->attrs.offset + head->attrs.size, 0 };
    for (size_t i = 0; i < arrlenu(events); i++) {
        ids = (struct perf_section){ ids.offset + ids.size, arrlenu(events[i].ids) * sizeof(uint64_t) };
        put_attr(writer, events[i], attr_size);
        append_bytes(&writer->buffer, &ids, sizeof(ids));
    }
    for (size_t i = 0; i < arrlenu(events); i++)
        append_bytes(&writer->buffer, events[i].ids, arrlenu(events[i].ids) * sizeof(uint64_t));
    for (size_t i = 0; i < writer->head_room; i++)
        arrput(writer->buffer, 0);
    head->data.offset = arrlenu(writer->buffer);
    memcpy(writer->buffer, head, sizeof(*head));
    flush(writer);
    if (writer->compresses)
        begin_packing(writer);
}

static void flush_records(struct perf_writer *writer, bool is_last)
{
    if (!writer->head.size)
        begin(writer);
    if (writer->packer && !writer->error) {
        char *pieces = NULL;
        writer->error = packer_add(writer->packer, writer->buffer, arrlenu(writer->buffer), is_last, &pieces);
        arrclear(writer->buffer);
        append_bytes(&writer->buffer, pieces, arrlenu(pieces));
        arrfree(pieces);
    }
    writer->head.data.size += flush(writer);
}

void perf_writer_flush(struct perf_writer *writer)
{
    flush_records(writer, false);
}

static void put_head(struct perf_writer *writer)
{
    if (pwrite(writer->fd, &writer->head, sizeof(writer->head), 0) < 0 && !writer->error)
        writer->error = -errno;
}

void perf_writer_publish(struct perf_writer *writer)
{
    perf_writer_flush(writer);
    put_head(writer);
}

void perf_writer_add(struct perf_writer *writer, const void *record, size_t size)
{
    if (!writer->head.size)
        begin(writer);
    /* No view needs it, and it stops an older perf. */
    if (((const struct perf_event_header *)record)->type == PERF_RECORD_FINISHED_INIT)
        return;
    if (arrlenu(writer->buffer) >= FLUSH_SIZE)
        perf_writer_flush(writer);
    append_bytes(&writer->buffer, record, size);
}

void perf_writer_end_round(struct perf_writer *writer)
{
    const struct perf_event_header round = { PERF_RECORD_FINISHED_ROUND, 0, sizeof(round) };
    perf_writer_add(writer, &round, sizeof(round));
}

/* The header may be that of another file, whose compression is not ours. */
static void put_features(struct perf_writer *writer)
{
    char *features[PERF_FEATURE_COUNT];
    memcpy(features, writer->header->features, sizeof(features));
    features[PERF_FEATURE_COMPRESSED] = NULL;
    if (writer->packer)
        packer_describe(writer->packer, &features[PERF_FEATURE_COMPRESSED]);
    struct perf_section place = { writer->head.data.offset + writer->head.data.size, 0 };
    for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
        place.offset += features[i] ? sizeof(place) : 0;
    for (size_t i = 0; i < PERF_FEATURE_COUNT; i++) {
        if (!features[i])
            continue;
        writer->head.features[i / 64] |= (uint64_t)1 << i % 64;
        place = (struct perf_section){ place.offset + place.size, arrlenu(features[i]) };
        append_bytes(&writer->buffer, &place, sizeof(place));
    }
    for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
        append_bytes(&writer->buffer, features[i], arrlenu(features[i]));
    arrfree(features[PERF_FEATURE_COMPRESSED]);
}

int perf_writer_finish(struct perf_writer *writer)
{
    if (writer->compresses) /* the last piece must not be empty */
        perf_writer_end_round(writer);
    flush_records(writer, true);
    put_features(writer);
    flush(writer);
    packer_free(writer->packer);
    writer->packer = NULL;
    arrfree(writer->buffer);
    if (writer->error) {
        memset(writer->head.features, 0, sizeof(writer->head.features));
        (void)!ftruncate(writer->fd, (off_t)(writer->head.data.offset + writer->head.data.size));
    }
    put_head(writer);
    return writer->error;
}
