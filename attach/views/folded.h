/* Folded stacks: one line for each stack, as root;...;leaf SAMPLES. */
#pragma once

#include <stdio.h>

#include "attach/base/error.h"
#include "attach/query/frame_filter.h"
#include "attach/views/profile.h"

/* A file whose lines all end in two counts is a comparison, and fills both sides. So it is refused if
 * has_other_side, which tells that the profile's other side comes from elsewhere. filter may be NULL. */
int folded_read(struct profile *profile, enum side side, bool has_other_side, struct frame_filter *filter,
                FILE *file, const char *name, struct error *err);

/* profile is sorted. With a base, each line has two counts, as flamegraph.pl takes them: the base's, scaled
 * to the same total, and then the main one. Marks are its _[j], _[i] and _[k]. */
void folded_write(const struct profile *profile, bool with_marks, FILE *file);
