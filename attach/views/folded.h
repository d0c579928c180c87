/* Folded stacks: one line for each stack, as root;...;leaf SAMPLES. */
#pragma once

#include <stdio.h>

#include "attach/base/error.h"
#include "attach/views/profile.h"

int folded_read(struct profile *profile, enum side side, FILE *file, const char *name, struct error *err);

/* profile is sorted. With a base, each line has two counts, as flamegraph.pl takes them: the base's, scaled
 * to the same total, and then the main one. */
void folded_write(const struct profile *profile, FILE *file);
