/* A directory of segments, read as one recording, also while it is being written. Only one segment is open at
 * a time, and only those that the selection touches. */
#pragma once

#include "attach/query/moment.h"
#include "attach/query/samples.h"
#include "attach/store/segments/segment_list.h"

struct segment_reader {
    int directory;
    struct segment *segments; /* an stb array */
    size_t first, end;        /* those that are selected */
    struct about span;        /* only the times, of all of them */

    /* Only its path, about and selection, with times on the directory's clock. */
    struct recording whole;
    char other_events[TEXT_SIZE]; /* as from recorded_events_others */

    void (*warn)(const char *text);
    uint64_t shift; /* see segment_shift; of the one that is open */
};

bool is_segment_directory(const char *path);

/* path must outlive reader. Call segment_reader_close in any case. */
int segment_reader_open(struct segment_reader *reader, const char *path, void (*warn)(const char *text),
                        struct error *err);
void segment_reader_close(struct segment_reader *reader);

/* As moment_resolve. If the time of day was set back, a moment that came twice is the later one. */
uint64_t segment_reader_resolve(const struct segment_reader *reader, const struct moment *moment);

/* Fills in whole and other_events. False if no segment in the selection has the event. NULL stands for the
 * first event of the newest of them that has samples in any. */
bool segment_reader_select(struct segment_reader *reader, const struct selection *selection,
                           const char *event);

/* Fills the selection's long_waits, after segment_reader_select. Returns how many of the selected segments
 * have the lengths of their waits. */
size_t segment_reader_find_long_waits(struct segment_reader *reader);

/* Opens each selected segment in turn, with its share of the selection, until visit fails. */
typedef int segment_visitor(void *context, struct recording *segment, struct error *err);
int segment_reader_each(struct segment_reader *reader, segment_visitor *visit, void *context,
                        struct error *err);

/* Counts the main event's samples in *count, or all if any event is enough for the selection. */
int segment_reader_pass(struct segment_reader *reader, const struct sample_sink *sink, uint64_t *count,
                        struct error *err);
