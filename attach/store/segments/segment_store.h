/* The recorder's side of a directory of segments: it names the new ones, and drops the oldest.
 *
 * Where the segments themselves fill the disk, the oldest make way for new ones. Where another program fills
 * it, that would trade the time before the incident for nothing, since the other takes whatever is freed. The
 * store tells the two apart by its room, which is the free space and its own size together: only others can
 * make that shrink. It then holds the newer segments, whatever their age, until well after there is room
 * again. */
#pragma once

#include "attach/os/sample_clock.h"
#include "attach/store/segments/segment_list.h"

/* Times are in nanoseconds. */
struct keeping {
    uint64_t time; /* 0 for one ordinary recording */
    uint64_t segment, max_size;
    const char *hook; /* NULL, or the program that gets each finished segment */
};

/* The tests have stand-ins for these. */
struct segment_ports {
    const struct sample_clock *clock;
    uint64_t (*free_space)(int directory); /* UINT64_MAX if it is unknown */
};

extern const struct segment_ports real_segment_ports;

struct segment_store {
    int directory; /* locked */
    char *path;    /* absolute */
    struct segment_ports ports;
    struct keeping keeping;
    struct segment_marker marker;
    bool is_marker_stale;     /* its file lacks a change */
    struct segment *finished; /* an stb array */
    uint64_t size;            /* of those */
    uint64_t room;            /* the most since the last of them was added */
    uint64_t quota;           /* 0, or the room that a quota was found to leave; no file system tells that */
};

/* The segment that is being written: its size, and how much more it may need before the next call. */
struct segment_demand {
    uint64_t size, growth;
};

/* Creates the directory if need be, and repairs what a killed recorder has left. Those of the finished
 * segments that are still pending stay so if there is a hook. Call segment_store_close in any case. */
int segment_store_open(struct segment_store *store, const char *directory, const struct keeping *keeping,
                       const struct segment_ports *ports, struct error *err);
void segment_store_close(struct segment_store *store);

/* Here and below, times are on the clock of the samples. The caller closes *files in any case. A segment is
 * pending from now until it is finished and --on-segment has been started on it. The mark for that is an
 * empty file, so that it can be cleared on a full disk. */
int segment_store_create(const struct segment_store *store, uint64_t start, struct store **files);

void segment_store_add(struct segment_store *store, const char *path, uint64_t end);

/* For a segment whose names were still being written when it was added. */
void segment_store_measure_again(struct segment_store *store, const char *path);

/* Drops what is too old or too much. Returns true if the disk's lack of space has cost a segment. */
bool segment_store_trim(struct segment_store *store, struct segment_demand demand);

/* After a write has failed with code, which is -ENOSPC or -EDQUOT. False if no segment can be spared. */
bool segment_store_make_room(struct segment_store *store, struct segment_demand demand, int code);

/* Whether another program has filled the disk, and the room has not come back. */
bool segment_store_is_crowded_out(const struct segment_store *store);
