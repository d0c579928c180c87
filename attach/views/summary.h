/* A profile as text, to read or to paste into a ticket. */
#pragma once

#include <stdio.h>

#include "attach/views/pause_totals.h"
#include "attach/views/profile.h"

#define SUMMARY_WIDTH 120

struct summary_options {
    const char *paths[2];  /* by side; the base's is NULL if there is none */
    const char *selection; /* in words; "" for all samples */
    size_t rows;
    const struct pause_totals *pauses; /* of the main side; may be NULL */
};

/* profile is sorted. */
void summary_write(const struct profile *profile, const struct summary_options *options, FILE *file);
