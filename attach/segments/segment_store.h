/* The recorder's side of a directory of segments: it names the new ones, and drops the oldest. */
#pragma once

#include "attach/segments/segment_list.h"

/* Times are in nanoseconds. */
struct keeping {
    uint64_t time; /* 0 for one ordinary recording */
    uint64_t segment, max_size;
    const char *hook; /* NULL, or the program that gets each finished segment */
};

struct segment_store {
    char *directory; /* absolute */
    int lock;
    struct keeping keeping;
    struct segment_marker marker;
    struct segment *finished; /* an stb array */
    uint64_t size;            /* of those */
    const char *recovered;    /* NULL, or one of them, which a recorder that was killed had left unfinished */
};

/* Creates the directory if need be. Call segment_store_close in any case. */
int segment_store_open(struct segment_store *store, const char *directory, const struct keeping *keeping,
                       struct error *err);
void segment_store_close(struct segment_store *store);

/* Here and below, times are on the clock of the samples. The caller frees it. */
char *segment_store_name(const struct segment_store *store, uint64_t start);

void segment_store_add(struct segment_store *store, const char *path, uint64_t end);

/* Drops what is too old, and makes room for a segment that has this size, to grow by this much more. Returns
 * true if the disk's lack of space has cost a segment. */
bool segment_store_trim(struct segment_store *store, uint64_t size, uint64_t growth);

/* False if there is none left. */
bool segment_store_drop_oldest(struct segment_store *store);

/* Removes the files that a recorder writes, and leaves any others. */
void segment_remove(const char *path);
