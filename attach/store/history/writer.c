#include "attach/store/history/writer.h"

#include <errno.h>

#include "attach/base/collections.h"
#include "attach/hotspot/code/load_draft.h"

#define INVENTED_SIZE 16

/* Each name has room for all lines. Its load covers only those that are known, in steps. */
#define INVENTED_STRIDE ((uint64_t)UINT16_MAX + 1)
#define LINES_STEP 256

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

void history_write_draft(struct history_writer *writer, char *draft, uint64_t time)
{
    struct wire_head *record = (struct wire_head *)draft;
    record->time = time;
    history_write(writer, record);
    arrfree(draft);
}

void history_write_name(struct history_writer *writer, struct wire_load load, uint64_t time, const char *name)
{
    char *draft = load_draft_begin();
    load_draft_add_name(&draft, name, "");
    load.method_count = 1;
    load.scope_count = 0;
    load.range_count = load.code_size = 0;
    load.flags = 0;
    history_write_draft(writer, load_draft_finish(draft, load, NULL, NULL), time);
}

/* Returns 0 if key has none yet. */
static uint64_t find_invented(struct history_writer *writer, const char *key)
{
    if (!writer->invented)
        sh_new_arena(writer->invented);
    return shget(writer->invented, key);
}

static struct wire_load invent(struct history_writer *writer, const char *key, enum code_kind kind)
{
    uint64_t address = INVENTED_START + INVENTED_STRIDE * shlenu(writer->invented);
    shput(writer->invented, key, address);
    return (
        struct wire_load){ .start = address, .size = INVENTED_SIZE, .kind = (uint8_t)kind, .replayed = true };
}

uint64_t history_invent_address(struct history_writer *writer, const char *name, enum code_kind kind)
{
    /* A class can have the name of a method or of a kernel function. No name has a line break. */
    char *key = kind > CODE_MARKER ? must_format("%s\n%d", name, kind) : NULL;
    uint64_t address = find_invented(writer, key ? key : name);
    if (!address) {
        struct wire_load load = invent(writer, key ? key : name, kind);
        history_write_name(writer, load, writer->last_time, name);
        address = load.start;
    }
    free(key);
    return address;
}

/* The table holds the address of the last line that the load covers. */
uint64_t history_invent_line(struct history_writer *writer, const char *name, const char *file, uint16_t line,
                             enum code_kind kind)
{
    char *key = must_format("%s\n%s\n%d", name, file, kind);
    uint64_t last = find_invented(writer, key),
             start = last ? last - last % INVENTED_STRIDE : invent(writer, key, kind).start;
    if (start + line > last) {
        struct wire_load load = { start,
                                  (line / LINES_STEP + 1U) * LINES_STEP,
                                  (uint8_t)kind,
                                  .replayed = true,
                                  .flags = LOAD_OF_LINES,
                                  .method_count = 1 };
        char *draft = load_draft_begin();
        load_draft_add_name(&draft, name, file);
        history_write_draft(writer, load_draft_finish(draft, load, NULL, NULL), writer->last_time);
        shput(writer->invented, key, start + load.size - 1);
    }
    free(key);
    return start + line;
}

const char *history_invented_name(const struct history_writer *writer, uint64_t address)
{
    uint64_t index = (address - INVENTED_START) / INVENTED_STRIDE;
    return index < shlenu(writer->invented) ? writer->invented[index].key : UNKNOWN_CODE;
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
