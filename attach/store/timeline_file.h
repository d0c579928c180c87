/* The file that holds a recording's pauses and readings, in the framing of a history. Users keep it, so a
 * change needs a new version, a migration, and a sample in tests/recordings.
 *
 * The head has zeros after the version, and a finished file has an end record. timeline_file.c defines the
 * payloads. Records are not in order of time. A pause is in the segment in which it ended. */
#pragma once

#include "attach/store/history/writer.h"
#include "attach/store/timeline.h"

#define TIMELINE_MAGIC "PJAVATIM"
#define TIMELINE_VERSION 5 /* of the recording */

/* As history_writer_open. A writer that is not open takes all that comes, and keeps nothing. */
int timeline_create(struct history_writer *writer, int fd);
void timeline_write_pause(struct history_writer *writer, const struct jvm_pause *pause);
void timeline_write_reading(struct history_writer *writer, const struct gauge_reading *reading);

/* Ends and closes the file. Returns the first failure to write. */
int timeline_finish(struct history_writer *writer);

struct timeline {
    struct jvm_pause *pauses; /* these are stb arrays, in order of time */
    struct gauge_reading *readings;
    bool is_cut; /* it has no end, or is damaged before that */
};

/* bytes is aligned to 8 and must outlive timeline. Takes what is whole of a damaged file. */
void timeline_parse(struct timeline *timeline, const char *bytes, size_t size);
void timeline_free(struct timeline *timeline);
