/* Fills a profile from the command line: from recordings or folded files, with --base and --lines. */
#pragma once

#include "attach/cli/sample_input.h"
#include "attach/views/profile.h"

#define TAKES_PROFILE                                                                                        \
    (TAKES_SAMPLES | TAKES(OPTION_BASE) | TAKES(OPTION_BASE_FROM) | TAKES(OPTION_BASE_TO) |                  \
     TAKES(OPTION_PER) | TAKES(OPTION_LINES))

/* Whether there is --base, or a range for it. */
bool profile_input_has_base(const struct arguments *arguments);

/* NULL without a base. */
const char *profile_input_base_path(const struct sample_input *input);

/* Exits on misuse. Returns an exit status. also gets all that is read of the main side, unless that is a
 * folded file. It may be NULL, as may its functions. */
int profile_input_read(struct profile *profile, struct sample_input *input, const struct sample_sink *also);
