/* Sums the pauses of a selection, for a summary. */
#pragma once

#include "attach/query/samples.h"

/* All zero is an empty one. Lengths are the parts within the range, but for the longest. */
struct pause_totals {
    uint64_t count, length;
    bool has_coarse;
    struct {
        pid_t key;
        bool value;
    } * jvms; /* an stb map, of those that paused */

    uint64_t longest, longest_reach; /* of a single safepoint; 0 if none was seen alone */
    char *operation, *cause;         /* of that one */
};

/* totals must outlive the result, which takes only pauses. */
struct sample_sink pause_totals_sink(struct pause_totals *totals);

/* length is the selection's. "" if there was no pause. The result is not escaped. */
const char *pause_totals_in_words(const struct pause_totals *totals, uint64_t length, char out[TEXT_SIZE]);

void pause_totals_free(struct pause_totals *totals);
