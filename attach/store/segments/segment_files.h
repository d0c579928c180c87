/* The files of one segment: their size, their removal, and the mark of one that is still to be handed on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Makes the segment's directory, with the mark in it. Returns a negative errno on failure. */
int segment_create(const char *path);

/* A segment is pending from its creation until it is finished and --on-segment has been started on it. The
 * mark is an empty file, so that it can be cleared on a full disk. */
bool segment_is_pending(const char *path);
void segment_clear_pending(const char *path);

/* Whether its header covers any records yet. Until then, its other files may be missing. A file that cannot
 * be understood counts as published, so that views report it. */
bool segment_is_published(const char *path);

/* What the recorder's files take on the disk. */
uint64_t segment_size(const char *path);

/* Removes the files that a recorder writes, and leaves any others. */
void segment_remove(const char *path);
