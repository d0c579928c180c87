#include "attach/store/history/writer.h"

#include <errno.h>

struct end_record {
    struct wire_head head;
    uint64_t reason;
};

static void put(struct history_writer *writer, const void *bytes, size_t size)
{
    if (!writer->error && fwrite(bytes, size, 1, writer->file) != 1)
        writer->error = -errno;
    writer->size += size;
}

int history_writer_open(struct history_writer *writer, int fd, const struct history_head *head,
                        uint64_t limit)
{
    *writer = (struct history_writer){ .limit = limit, .last_time = head->began };
    if (fd < 0 || !(writer->file = fdopen(fd, "w")))
        return writer->error = fd < 0 ? fd : -errno;
    put(writer, head, sizeof(*head));
    return 0;
}

static void put_record(struct history_writer *writer, struct wire_head *record)
{
    record->checksum = history_checksum(record);
    put(writer, record, wire_record_size(record->size));
    writer->last_time = record->time;
    writer->ended |= record->type == WIRE_END;
}

void history_write_end(struct history_writer *writer, enum wire_end reason, uint64_t time)
{
    struct end_record record = { { .size = sizeof(record.reason), .type = WIRE_END, .time = time }, reason };
    if (!writer->ended)
        put_record(writer, &record.head);
}

void history_write(struct history_writer *writer, struct wire_head *record)
{
    if (record->type != WIRE_END &&
        writer->size + wire_record_size(record->size) + sizeof(struct end_record) > writer->limit)
        history_write_end(writer, END_LIMIT, record->time);
    else if (!writer->ended || history_is_invented_name(record))
        put_record(writer, record);
}

static void take_load(void *writer, struct wire_head *load)
{
    history_write(writer, load);
}

struct load_sink history_sink(struct history_writer *writer)
{
    return (struct load_sink){ take_load, writer, &writer->last_time };
}

void history_write_name(struct history_writer *writer, struct wire_load load, uint64_t time, const char *name)
{
    load_draft_submit(load_draft_name(load, name), history_sink(writer), time);
}

void history_write_tick(struct history_writer *writer, uint64_t time)
{
    if (time > writer->last_time)
        history_write(writer, &(struct wire_head){ .type = WIRE_TICK, .time = time });
    if (!writer->error && fflush(writer->file) != 0)
        writer->error = -errno;
}

int history_writer_close(struct history_writer *writer)
{
    if (writer->file && fclose(writer->file) != 0 && !writer->error)
        writer->error = -errno;
    writer->file = NULL;
    return writer->error;
}
