/* What a sample of wall or lock holds beyond perf's fields: its span, its wait, and the lock's holder. They
 * follow the call chain, where perf does not look, if bit 0 of the attr's config2 is set. Each is an unsigned
 * LEB128 number. They are padded with zeros to 8 bytes, and a missing one is 0. In order:
 *
 *   span length   the milliseconds over which the sample's period is spread evenly
 *   span start    only if the length is not 0: a distance in milliseconds
 *   wait length   the microseconds of the single wait that the sample saw, or 0
 *   wait start    only if the length is not 0: a distance in microseconds
 *   holder        the id of the thread that held the lock, or 0
 *   state, size   only if the holder is not 0: its enum sample_state, and the number of u64 entries in its
 *                 call chain, which ends the record
 *
 * A distance counts from the sample's time, with both times rounded down to the unit: 2n means n earlier, and
 * 2n - 1 means n later. A long wait is stored in pieces, also across segments. All of them have the same
 * thread and wait start, and each has the length up to its own end. */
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
