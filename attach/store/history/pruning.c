#include "attach/store/history/pruning.h"

#include <errno.h>
#include <fcntl.h>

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

int history_write_pruned(const void *context, int fd)
{
    const struct history *history = context;
    struct history_writer writer;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (history_writer_open(&writer, copy < 0 ? -errno : copy, &history->head, UINT64_MAX) == 0)
        write_pruned(&writer, history);
    return history_writer_close(&writer);
}
