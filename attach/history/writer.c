#include "attach/history/writer.h"

#include <errno.h>
#include <fcntl.h>

#include "attach/base/collections.h"

#define INVENTED_SIZE 16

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

int history_writer_open(struct history_writer *writer, const char *path, const struct history_head *head,
                        uint64_t limit)
{
    *writer = (struct history_writer){ .limit = limit, .last_time = head->began };
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !(writer->file = fdopen(fd, "w")))
        return writer->error = -errno;
    put(writer, head, sizeof(*head));
    return 0;
}

static void put_record(struct history_writer *writer, struct wire_head *record)
{
    record->checksum = history_checksum(record);
    put(writer, record, wire_record_size(record->size));
    writer->last_time = record->time;
    writer->ended = record->type == WIRE_END;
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
    if (!writer->ended)
        put_record(writer, record);
}

void history_write_name(struct history_writer *writer, struct wire_load load, uint64_t time, const char *name)
{
    load.method_count = 1;
    load.names_size = (uint32_t)(strlen(name) + 2 + 3) & ~3U;
    load.scope_count = 0;
    load.range_count = load.code_size = 0;
    uint32_t size = (uint32_t)sizeof(load) + load.names_size;
    struct wire_head *record = must_calloc(1, wire_record_size(size));
    *record = (struct wire_head){ .size = size, .type = WIRE_LOAD, .time = time };
    stpcpy(mempcpy(record + 1, &load, sizeof(load)), name);
    history_write(writer, record);
    free(record);
}

uint64_t history_invent_address(struct history_writer *writer, const char *name, enum code_kind kind)
{
    if (!writer->invented)
        sh_new_arena(writer->invented);
    uint64_t address = shget(writer->invented, name);
    if (address)
        return address;
    address = INVENTED_START + INVENTED_SIZE * shlenu(writer->invented);
    shput(writer->invented, name, address);
    struct wire_load load = {
        .start = address, .size = INVENTED_SIZE, .kind = (uint8_t)kind, .replayed = true
    };
    history_write_name(writer, load, writer->last_time, name);
    return address;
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
    shfree(writer->invented);
    return writer->error;
}
