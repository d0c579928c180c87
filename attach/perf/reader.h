/* Reads perf's records one by one, from a file or from the pipe of `perf record -o -`, in constant memory. */
#pragma once

#include "attach/base/error.h"
#include "attach/base/inbox.h"
#include "attach/perf/header.h"

struct perf_reader {
    struct inbox in;
    struct perf_header header;
    bool is_stream, expects_magic;
    struct perf_section data;
    uint64_t left;      /* bytes of records not taken yet */
    size_t record_size; /* of the last record, with any bytes that trail it */
    bool cut;           /* the records end early, or in damage */
    bool compressed;
};

/* Takes over fd, a pipe. Call inbox_fill on reader->in, then perf_reader_take until it gives NULL. */
void perf_reader_from_pipe(struct perf_reader *reader, int fd);
struct perf_event_header *perf_reader_take(struct perf_reader *reader);

/* Takes over fd, a file called name. Call perf_reader_close in any case. */
int perf_reader_open(struct perf_reader *reader, int fd, const char *name, struct error *err);

/* For a file: the next record, which the caller may change, or NULL at the end. Valid until the next call. */
struct perf_event_header *perf_reader_next(struct perf_reader *reader);
void perf_reader_rewind(struct perf_reader *reader);

void perf_reader_close(struct perf_reader *reader);
