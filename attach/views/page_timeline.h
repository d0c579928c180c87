/* The pauses and gauges of a page. However long the recording, it holds a bounded number of rows, in which
 * the longest pauses and the peaks remain. page/model/timeline.js describes them, and reads them. */
#pragma once

#include <jansson.h>

#include "attach/query/samples.h"
#include "attach/store/about.h"

/* For all JVMs together. Each has an equal share, and at least PAGE_LEAST_ROWS. */
#define PAGE_PAUSE_ROWS 16384
#define PAGE_GAUGE_ROWS 16384 /* of each gauge */
#define PAGE_LEAST_ROWS 64

/* All zero is an empty one. These are stb maps. */
struct page_timeline {
    struct {
        pid_t key;
        struct jvm_timeline *value;
    } * jvms;
    struct {
        char *key;
        bool value;
    } * words;
};

/* It takes only pauses and readings, and so has no other functions. */
struct sample_sink page_timeline_sink(struct page_timeline *timeline);

/* about gives the start and the names of the JVMs. The caller releases the result. */
json_t *page_timeline_json(const struct page_timeline *timeline, const struct about *about);

void page_timeline_free(struct page_timeline *timeline);
