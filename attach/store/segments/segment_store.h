/* The recorder's side of a directory of segments: it names the new ones, and drops the oldest.
 *
 * Where the segments themselves fill the disk, the oldest make way for new ones. Where another program fills
 * it, that would trade the time before the incident for nothing, since the other takes whatever is freed. The
 * store tells the two apart by its room, which is the free space and its own size together: only others can
 * make that shrink. It then holds the newer segments, whatever their age, until well after there is room
 * again. */
#pragma once

#include "attach/store/segments/segment_list.h"

/* Times are in nanoseconds. */
struct keeping {
    uint64_t time; /* 0 for one ordinary recording */
    uint64_t segment, max_size;
    const char *hook; /* NULL, or the program that gets each finished segment */
};

/* As the file system tells it; the tests have a stand-in. UINT64_MAX if it is unknown. */
typedef uint64_t free_space_reader(int directory);

struct segment_store {
    char *directory; /* absolute */
    int lock;
    struct keeping keeping;
    struct segment_marker marker;
    bool is_marker_stale;     /* its file lacks a change */
    struct segment *finished; /* an stb array */
    uint64_t size;            /* of those */
    uint64_t room;            /* the most since the last of them was added */
    uint64_t quota;           /* 0, or the room that a quota was found to leave; no file system tells that */
    free_space_reader *free_space;
};

/* The segment that is being written: its size, and how much more it may need before the next call. */
struct segment_demand {
    uint64_t size, growth;
};

/* Creates the directory if need be, and repairs what a killed recorder has left. Those of the finished
 * segments that are still pending stay so if there is a hook. Call segment_store_close in any case. */
int segment_store_open(struct segment_store *store, const char *directory, const struct keeping *keeping,
                       struct error *err);
void segment_store_close(struct segment_store *store);

/* Here and below, times are on the clock of the samples. The caller frees it. */
char *segment_store_name(const struct segment_store *store, uint64_t start);

void segment_store_add(struct segment_store *store, const char *path, uint64_t end);

/* For a segment whose names were still being written when it was added. */
void segment_store_measure_again(struct segment_store *store, const char *path);

/* Drops what is too old or too much. Returns true if the disk's lack of space has cost a segment. */
bool segment_store_trim(struct segment_store *store, struct segment_demand demand);

/* After a write has failed with code, which is -ENOSPC or -EDQUOT. False if no segment can be spared. */
bool segment_store_make_room(struct segment_store *store, struct segment_demand demand, int code);

/* Whether another program has filled the disk, and the room has not come back. */
bool segment_store_is_crowded_out(const struct segment_store *store);
