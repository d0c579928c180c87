/* Reads perf's records one by one, in constant memory. */
#pragma once

#include "attach/base/error.h"
#include "attach/base/inbox.h"
#include "attach/perf/header.h"
#include "attach/perf/unpacker.h"

struct perf_reader {
    struct inbox in;
    struct perf_header header;
    bool is_stream; /* what `perf record -o -` writes */
    struct perf_section data;
    uint64_t left;      /* bytes of records not taken yet */
    size_t record_size; /* of the last record, with any bytes that trail it */
    bool cut;           /* the records end early, or in damage */
    struct unpacker *unpacker;
};

/* Takes over fd, a file called name. Call perf_reader_close in any case. */
int perf_reader_open(struct perf_reader *reader, int fd, const char *name, struct error *err);

/* The next record, which the caller may change, or NULL at the end. Valid until the next call. */
struct perf_event_header *perf_reader_next(struct perf_reader *reader);
void perf_reader_rewind(struct perf_reader *reader);

/* As perf_reader_next, for a file that perf is still writing: NULL means that there is no more yet. */
struct perf_event_header *perf_reader_follow(struct perf_reader *reader);

/* The place in the file of the first record that has not been taken. */
uint64_t perf_reader_position(const struct perf_reader *reader);

/* Once perf has ended: takes in the features that it wrote last. False unless all its records have been
 * taken. */
bool perf_reader_follow_to_end(struct perf_reader *reader);

void perf_reader_close(struct perf_reader *reader);
