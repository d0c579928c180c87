#include "attach/store/history/pruning.h"

#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/store/history/writer.h"

static void write_without_code(struct history_writer *writer, const struct wire_head *record)
{
    const struct wire_load *load = load_of(record);
    uint32_t size = record->size - (load ? load->code_size : 0);
    struct wire_head *copy = memcpy(must_calloc(1, wire_record_size(size)), record, sizeof(*record) + size);
    copy->size = size;
    if (load)
        ((struct wire_load *)(copy + 1))->code_size = 0;
    history_write(writer, copy);
    free(copy);
}

static void write_pruned(struct history_writer *writer, const struct history *history)
{
    size_t next = 0;
    for (size_t at = sizeof(history->head); at < history->whole_size;) {
        const struct wire_head *record = (const struct wire_head *)(history->bytes + at);
        const struct wire_load *load = (const struct wire_load *)(record + 1);
        bool sampled = false;
        for (; next < arrlenu(history->codes) && history->codes[next].load == load; next++)
            sampled |= history->codes[next].samples > 0;
        if (record->type == WIRE_LOAD && !sampled)
            history_write_name(writer, *load, record->time, load_names(load));
        else
            write_without_code(writer, record);
        at += wire_record_size(record->size);
    }
}

void history_prune(const struct history *history, const char *path)
{
    char *temporary = must_format("%s.tmp", path);
    struct history_writer writer;
    if (history_writer_open(&writer, temporary, &history->head, UINT64_MAX) == 0)
        write_pruned(&writer, history);
    if (history_writer_close(&writer) < 0 || rename(temporary, path) < 0)
        unlink(temporary);
    free(temporary);
}
