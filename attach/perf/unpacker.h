/* The records of `perf record -z`, and of packer.h: one zstd stream, cut into pieces with no regard for the
 * records in it. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

struct unpacker;

/* If record is such a piece, takes it and returns true. It must stay in place until unpacker_next has given
 * NULL. *unpacker starts as NULL. */
bool unpacker_feed(struct unpacker **unpacker, const struct perf_event_header *record);

/* The next whole record, valid until the next call; NULL if that needs another piece, or sets *is_damaged.
 * A stream that unpacks to far more than a real one can counts as damaged. */
struct perf_event_header *unpacker_next(struct unpacker *unpacker, bool *is_damaged);

/* Once unpacker_next has given NULL: whether a part of a record is left over. Accepts NULL. */
bool unpacker_is_within_record(const struct unpacker *unpacker);

/* Accepts NULL, and leaves it. */
void unpacker_free(struct unpacker **unpacker);
