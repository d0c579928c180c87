/* Appends to a history file, up to a size limit. After a failed write it takes no more, and after an end only
 * invented names. */
#pragma once

#include <stdio.h>

#include "attach/hotspot/code/load_draft.h"
#include "attach/store/history/format.h"

struct history_writer {
    FILE *file;
    uint64_t size, limit;
    uint64_t last_time;
    bool ended;
    int error;
};

/* Takes over fd, an empty file or a negative errno. After a failure, writer takes all that comes, and keeps
 * nothing. */
int history_writer_open(struct history_writer *writer, int fd, const struct history_head *head,
                        uint64_t limit);

/* Fills in the checksum. */
void history_write(struct history_writer *writer, struct wire_head *record);

struct load_sink history_sink(struct history_writer *writer);

/* Writes load with nothing but a name. */
void history_write_name(struct history_writer *writer, struct wire_load load, uint64_t time,
                        const char *name);

/* Notes that the history is whole up to time, and flushes it. */
void history_write_tick(struct history_writer *writer, uint64_t time);

/* Only the first end counts. */
void history_write_end(struct history_writer *writer, enum wire_end reason, uint64_t time);

/* Returns the first failure. */
int history_writer_close(struct history_writer *writer);
