/* What a sample of wall or lock holds beyond perf's fields: its span, its wait, and the lock's holder. They
 * follow the call chain, where perf does not look. docs/formats.md has the layout. */
#pragma once

#include "attach/store/raw_sample.h"

/* The most words that they take, without the holder's chain. */
#define WAIT_FIELDS_WORDS 9

/* A span is stored in whole milliseconds, and a wait in microseconds. What a sample lacks is all zero. */
struct wait_fields {
    struct time_span span, wait;
    pid_t holder;
    enum sample_state holder_state;
    uint64_t *holder_chain; /* within the record */
    size_t holder_chain_size;
};

/* Returns the end of what it wrote. There must be room for WAIT_FIELDS_WORDS; the holder's chain is cut at
 * limit. */
uint64_t *wait_fields_write(const struct raw_sample *sample, uint64_t *out, const uint64_t *limit);

/* For a sample of any event. Damaged fields count as absent. */
struct wait_fields wait_fields_read(const struct perf_event_header *record, const struct perf_sample *sample);
