/* Tells the user how good a recording is, and how to get a better one. */
#pragma once

#include "attach/perf/record_command.h"
#include "attach/recording/sample_counts.h"

void quality_print(const struct sample_counts *counts, const char *path, const struct sampling *sampling,
                   bool is_exact);

/* Says nothing about a recording that is whole. */
void quality_warn_of_damage(const struct recording *recording);
