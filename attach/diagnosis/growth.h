/* Whether a JVM's heap or resident memory grows steadily. Growth costs no time yet, so it is no finding. */
#pragma once

#include "attach/diagnosis/verdict.h"

/* In bytes and nanoseconds; GAUGE_UNKNOWN for what the recording does not have. */
struct memory_reading {
    uint64_t time;
    uint64_t rss, heap_used, heap_kept, heap_max;
    uint64_t allocated, compile_time; /* since the reading before */
    uint64_t age;
};

/* Takes two stb arrays in order of time, and returns one. The caller frees it, and each headline. */
struct growth *growth_find(const struct memory_reading *readings, const struct seen_pause *pauses);

/* As in the JSON: "heap" or "rss". */
const char *growth_id_name(enum growth_id id);

/* The command that shows who is behind such growth. The caller frees it. */
char *growth_command(enum growth_id id, pid_t pid, bool can_sample_heap);
