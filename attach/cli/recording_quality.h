/* Tells the user how good a recording is, and how to get a better one. */
#pragma once

#include "attach/query/sample_counts.h"
#include "attach/record/recorder.h"

/* recording is NULL if it was discarded. is_exact: stock perf names it correctly. Returns what it has warned
 * of, for free_strings. */
char **quality_print(const struct sample_counts *counts, const struct record_options *options,
                     const struct record_result *result, const struct recording *recording, bool is_exact);

/* Likewise, as segments begin. */
char **quality_print_start(const struct record_options *options, const struct record_result *result);

/* Says nothing about a recording that is whole. */
void quality_warn_of_damage(const struct recording *recording);

/* Once its samples have been named. */
void quality_warn_of_nameless(const struct recording *recording);
