/* Chooses the single waits that lasted at least so long, for --longer-than. The first pieces of a long wait
 * do not tell how long it came to be, so a pass over the samples has to find those waits first. */
#pragma once

#include "attach/perf/reader.h"
#include "attach/store/raw_sample.h"

/* Set least, and leave the rest zero. */
struct long_waits {
    uint64_t least; /* in nanoseconds, above 0 */
    struct {
        struct wait_key {
            pid_t pid, tid;
            uint64_t start;
        } key;
        bool value;
    } * found;
};

/* Adds those in one file, whose reader it rewinds. */
void long_waits_find(struct long_waits *waits, struct perf_reader *reader);

/* wait is the sample's, as it is stored. */
bool long_waits_include(struct long_waits *waits, const struct perf_sample *sample, struct time_span wait);

/* Accepts NULL. */
void long_waits_free(struct long_waits *waits);
