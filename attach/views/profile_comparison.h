/* How a profile's total has changed since its base. The profile has both sides. */
#pragma once

#include <jansson.h>

#include "attach/views/profile.h"

/* Whether idle time is left out, as it is for wall. It would drown all other time. */
bool profile_sets_idle_apart(const struct profile *profile);

/* Without the idle time, if that is set apart. */
double profile_counted_total(const struct profile *profile, enum side side);

/* False if the sides count different things, such as bytes and milliseconds. */
bool profile_sides_are_alike(const struct profile *profile);

struct comparison profile_compare(const struct profile *profile);
struct change profile_total_change(const struct profile *profile);

/* As in "grew by 98.3%, from 1537 to 3048 samples, per run". Not escaped. */
const char *profile_change_in_words(const struct profile *profile, char out[TEXT_SIZE]);

/* The key "comparison" of `summary --json`. The caller releases it. */
json_t *profile_comparison_json(const struct profile *profile);
