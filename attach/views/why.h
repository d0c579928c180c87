/* The verdicts of a diagnosis, as text and as JSON. */
#pragma once

#include <stdio.h>

#include "attach/diagnosis/verdict.h"

struct why_report {
    const struct verdict *verdicts; /* an stb array */
    const struct about *about;
    const char *path;
    const char *selection; /* in words, or "" */
    bool is_directory;
    uint64_t origin; /* the time from which --from counts */
    bool with_signatures;
};

/* The columns of a pool's split, as the JSON has them. */
enum why_column {
    COLUMN_RUNNING,
    COLUMN_CPU_QUEUE,
    COLUMN_THROTTLED,
    COLUMN_PAUSE,
    COLUMN_LOCK,
    COLUMN_NETWORK,
    COLUMN_DISK,
    COLUMN_OTHER,
    COLUMN_IDLE,
    COLUMN_COUNT
};

extern const char *const why_column_names[COLUMN_COUNT];
void why_columns_of(const struct pool_split *pool, double ms[COLUMN_COUNT]);

/* Unlike a name, text of any length stays whole. The caller frees the result. */
char *why_escape(const char *text);

/* A command for a shell that shows more of the finding. It needs no escaping. The caller frees it. */
char *why_next_command(const struct why_report *report, const struct verdict *verdict,
                       const struct finding *finding);
char *why_growth_command(const struct verdict *verdict, const struct growth *growth); /* likewise */

void why_write_text(const struct why_report *report, FILE *file);
json_t *why_json(const struct why_report *report); /* the caller releases it */
