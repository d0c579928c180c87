/* The segments in a directory. Each is a recording called POSITION-TIME-ID.data: when it began on the
 * directory's own clock, which no one sets, in milliseconds; the same in UTC; and which directory it is from.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "attach/store/store.h"

#define SEGMENT_ID_DIGITS 8
#define BOOT_ID_MAX 36

/* The segments from before another program filled the disk. Times are positions, in nanoseconds. */
struct segment_hold {
    uint64_t from, to;    /* those that begin in between are held; to is 0 if none are */
    uint64_t enough_room; /* in bytes: with this much, the disk no longer counts as full */
    uint64_t until;       /* 0 while it does */
};

/* What a directory notes of itself, in the file `segments.json`. */
struct segment_marker {
    char id[SEGMENT_ID_DIGITS + 1];
    char boot[BOOT_ID_MAX + 1];
    int64_t origin; /* of the directory's clock, on that boot's clock of samples */
    uint64_t room;  /* what the segments could take of the disk, lately; 0 if unknown */
    struct segment_hold hold;
};

/* path is what messages call directory. -ENOENT if there is none. */
int segment_marker_load(struct segment_marker *marker, int directory, const char *path, struct error *err);
int segment_marker_store(const struct segment_marker *marker, int directory, const char *path,
                         struct error *err);

/* Writes over the file, which needs no free space and does not wait for the disk. Returns a negative errno on
 * failure. */
int segment_marker_update(const struct segment_marker *marker, int directory);

/* Those that a recorder left when it was killed in segment_marker_store. */
void segment_marker_remove_temporaries(int directory);

/* Times are in nanoseconds, and whole milliseconds. */
struct segment {
    char *path;
    uint64_t position;
    int64_t time_of_day;

    /* Left to the store. */
    uint64_t end, size;
    uint64_t room;          /* the most during its time */
    uint64_t found_pending; /* 0, or when a restart found that the hook has yet to get it */
};

/* An stb array, the oldest first; with an id of NULL, of any directory. Only the .java/ of one may exist. */
struct segment *segment_list(int directory, const char *path, const char *id);
void segment_list_free(struct segment *segments);

/* Whether its header covers any records yet. Until then, its other files may be missing. A file that cannot
 * be understood counts as published, so that views report it. */
bool segment_is_published(const struct store *store);

/* The caller frees it. */
char *segment_path(const char *directory, uint64_t position, int64_t time_of_day, const char *id);

/* Of a path from segment_path. */
uint64_t segment_position(const char *path);

/* What to add to the times of a segment that starts at start, for the directory's clock. It may wrap around.
 */
uint64_t segment_shift(const struct segment *segment, uint64_t start);
