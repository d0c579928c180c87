/* The figures of a profile, as text to read or to paste into a ticket, and as JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "attach/views/pause_totals.h"
#include "attach/views/profile_sums.h"

#define SUMMARY_WIDTH 120

struct summary_options {
    const char *paths[2];  /* by side; a folded file can hold both */
    const char *selection; /* in words; "" for all samples */
    size_t rows;
    const struct pause_totals *pauses; /* of the main side; may be NULL */
    bool lists_all;                    /* in JSON, rows limits only the paths */
    bool has_gate;                     /* only with a base */
    double limit;                      /* the gate's, in percent */
};

struct gate_failure {
    const char *method; /* NULL for the total */
    struct change change;
};

struct summary {
    const struct profile *profile;
    const struct summary_options *options;
    struct sum_options summing;
    struct name_sum *sums; /* by name */
    size_t count;
    bool has_java, has_states, has_base;
    double total; /* of the main side, without idle time if that is set apart */

    struct comparison comparison;
    size_t candidates;             /* how many methods could have changed */
    struct gate_failure *failures; /* an stb array: the total, and then the methods, the worst first */
};

/* profile is sorted. It and options must outlive the result. */
struct summary summary_of(const struct profile *profile, const struct summary_options *options);
void summary_free(struct summary *summary);

/* One of the pairs of a name_sum. */
enum measure { BY_SELF, BY_TOTAL, BY_OWN, BY_THREAD, BY_JVM };
const double *name_sum_amounts(const struct name_sum *sum, enum measure measure);

struct change summary_change(const struct summary *summary, const struct name_sum *sum, enum measure measure);

struct ranked_sum {
    const struct name_sum *sum;
    double rank;
};

/* Sorts an stb array of them, the highest rank first, and then by name. */
void summary_sort(const struct summary *summary, struct ranked_sum *ranked);

/* As in "failed: the total grew by more than 10%". Not escaped. */
const char *summary_gate_in_words(const struct summary *summary, char out[TEXT_SIZE]);

void summary_write(const struct summary *summary, FILE *file);

/* The caller releases it. */
json_t *summary_json(const struct summary *summary);
