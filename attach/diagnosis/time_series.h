/* Amounts over time. A recording is divided into bins of equal width, which are numbered from 0. */
#pragma once

#include "attach/store/raw_sample.h"

struct bins {
    uint64_t start, end, width;
    int count;
};

/* The bins from <= bin < to. */
struct window {
    int from, to;
};

struct amount {
    double ms;
    double looks;   /* the number of independent observations behind ms */
    double waits;   /* an estimate of how many single waits ms is made of */
    double timed;   /* the part of ms whose single waits have a length */
    double lengths; /* the sum of ms times the stored length of the single wait */
    double proved;  /* likewise, for the part of that length for which looks saw the wait go on */
    double repeats; /* the samples whose wait more than one look has seen */
};

/* Only the bins that have something, in order. All zero is an empty one. */
struct time_series {
    struct cell {
        int bin;
        float ms, looks, waits, timed, lengths, proved, repeats;
    } * cells; /* an stb array */
};

struct bins bins_between(uint64_t start, uint64_t end);
int bins_find(const struct bins *bins, uint64_t time); /* the nearest, for a time outside */
uint64_t bins_time(const struct bins *bins, int bin);  /* its start; the end for bins->count */
double bins_ms(const struct bins *bins, struct window window);

int window_overlap(struct window a, struct window b); /* in bins */

void amount_add(struct amount *sum, struct amount amount, double factor);

/* Spreads amount evenly over span, which may be empty. */
void time_series_add(struct time_series *series, const struct bins *bins, struct time_span span,
                     struct amount amount);
struct amount time_series_sum(const struct time_series *series, struct window window);

/* Adds each cell to by_bin[its bin]. */
void time_series_expand(const struct time_series *series, struct amount *by_bin);
void time_series_free(struct time_series *series);
