/* What a recording is of. The part that perf.data has no place for is stored as FILE.java/about.json. */
#pragma once

#include <jansson.h>

#include "attach/base/error.h"
#include "attach/store/event_types.h"
#include "attach/store/side_records.h"
#include "attach/store/store.h"

/* Texts are not escaped, and "" if the recording does not say. */
struct about_jvm {
    pid_t pid;
    char *main, *jdk, *container;
    uint64_t process_start; /* as in its history; 0 if unknown */
};

struct about {
    uint64_t start, end; /* on the samples' clock; each sample is in [start, end). A stored end can be 0. */
    struct about_jvm *jvms; /* an stb array */
    char *rate;             /* such as "999 Hz" */
    char **caveats;         /* an stb array: what the closing report warned of */

    /* perf.data has the last word on these, once it is finished. */
    int64_t start_of_day; /* start, in nanoseconds since 1970; 0 if unknown */
    char *host, *event;
    enum count_unit unit;

    uint64_t samples;      /* of the first event, as stored; for scripts */
    uint64_t all_samples;  /* likewise, of all events */
    uint64_t stored_start; /* 0 if none. The first samples can lie before it, and then move start. */
    bool has_timeline;     /* it was made with pauses and gauges */
};

/* The part that is stored. The caller releases it. */
json_t *about_json(const struct about *about);

/* A failure only loses the description. */
int about_store(const struct about *about, const struct store *store);

/* As about_parse, from the recording's directory. False if there is nothing to read. */
bool about_load(struct about *about, const struct store *store);

/* Takes what it can from text, which may be damaged, and leaves the rest. */
void about_parse(struct about *about, const char *text, size_t size);

/* Adds what perf.data tells of its main event. Call it again if that changes. */
void about_complete(struct about *about, const struct perf_header *header, const struct side_records *side);

/* Copies jvm, whose texts may be NULL. */
void about_add_jvm(struct about *about, const struct about_jvm *jvm);
void about_clear_jvms(struct about *about);

/* Copies caveat, unless about has it already, or has too many to read. */
void about_add_caveat(struct about *about, const char *caveat);

/* Whether an event of this name is what the user means by wanted. */
bool about_is_event_named(const char *name, const char *wanted);

/* The caller frees it. */
char *about_event_name(const struct perf_header *header, size_t index);

/* The local time of day at time, as in "2026-03-01 14:32:05 +0100"; "" if it is unknown. */
const char *about_time_of_day(const struct about *about, uint64_t time, char out[TEXT_SIZE]);

/* to is empty. */
void about_copy(struct about *to, const struct about *from);

void about_free(struct about *about);
