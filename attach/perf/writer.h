/* Writes a perf.data file. */
#pragma once

#include "attach/perf/header.h"
#include "attach/perf/packer.h"

struct perf_writer {
    int fd; /* borrowed; an empty file */
    const struct perf_header *header;
    bool has_walked_stacks; /* in place of the copies that the header speaks of */
    size_t head_room;       /* left empty before the first record */
    struct perf_file_head head;
    char *buffer;
    int error;
    bool compresses; /* set it before the first record; the size of each must be a multiple of 8 */
    struct packer *packer;
};

/* The events are written before the first record, so header must hold them all by then. */
void perf_writer_add(struct perf_writer *writer, const void *record, size_t size);

/* Tells perf that no later record is older than those before the last such call. Without these marks, perf
 * would hold the whole file in memory to sort it. */
void perf_writer_end_round(struct perf_writer *writer);

/* Hands what has been added to the kernel, so that it outlasts this process. */
void perf_writer_flush(struct perf_writer *writer);

/* Likewise, and has the head say how much there is, so that readers take just that while more is written. */
void perf_writer_publish(struct perf_writer *writer);

/* Returns the first failure. The records written before it stay readable. */
int perf_writer_finish(struct perf_writer *writer);
