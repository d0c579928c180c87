/* Appends to a history file, up to a size limit. After the limit or a failed write it takes no more. */
#pragma once

#include <stdio.h>

#include "attach/store/history/format.h"

struct history_writer {
    FILE *file;
    uint64_t size, limit;
    uint64_t last_time;
    bool ended;
    int error;
    struct {
        char *key;
        uint64_t value;
    } * invented; /* addresses, by name */
};

/* Takes over fd, an empty file or a negative errno. After a failure, writer takes all that comes, and keeps
 * nothing. */
int history_writer_open(struct history_writer *writer, int fd, const struct history_head *head,
                        uint64_t limit);

/* Fills in the checksum. */
void history_write(struct history_writer *writer, struct wire_head *record);

/* Frees draft, which is from load_draft.h. */
void history_write_draft(struct history_writer *writer, char *draft, uint64_t time);

/* Writes load with nothing but a name. */
void history_write_name(struct history_writer *writer, struct wire_load load, uint64_t time,
                        const char *name);

/* The invented address with this name. A new one is written to the history. */
uint64_t history_invent_address(struct history_writer *writer, const char *name, enum code_kind kind);

/* Likewise for a line of a Java method; line is 0 if it is unknown. The lines before it have the addresses
 * before. */
uint64_t history_invent_line(struct history_writer *writer, const char *name, const char *file, uint16_t line,
                             enum code_kind kind);

/* The name of an address that history_invent_address gave. It lasts as long as writer. */
const char *history_invented_name(const struct history_writer *writer, uint64_t address);

/* Notes that the history is whole up to time, and flushes it. */
void history_write_tick(struct history_writer *writer, uint64_t time);

/* Only the first end counts. */
void history_write_end(struct history_writer *writer, enum wire_end reason, uint64_t time);

/* Returns the first failure. */
int history_writer_close(struct history_writer *writer);
