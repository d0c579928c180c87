/* Finds the thread that held a safepoint up. Java code that polls stops within microseconds of being told to,
 * so a sample in Java code well after that is of code that does not poll. The last such sample is of the
 * thread that came last. */
#pragma once

#include "attach/hotspot/code/code_cache.h"
#include "attach/store/raw_sample.h"
#include "attach/store/timeline.h"

/* All zero is none. */
struct late_suspect {
    pid_t id;
    uint64_t time;
    uint64_t period; /* between two samples of a thread that runs; 0 if it is unknown */
    uint64_t *chain; /* an stb array */
};

/* For a sample from before the safepoint was reached. Its threads were told to stop by the time stopping. */
void late_suspect_note(struct late_suspect *suspect, const struct code_cache *code,
                       const struct raw_sample *sample, uint64_t stopping);

/* Nobody, unless the delay was long and the suspect was seen until near its end. Points into suspect. */
struct late_thread late_suspect_judge(const struct late_suspect *suspect, uint64_t asked, uint64_t reached);

void late_suspect_copy(struct late_suspect *to, const struct late_suspect *from);
void late_suspect_clear(struct late_suspect *suspect); /* frees its memory, too */
