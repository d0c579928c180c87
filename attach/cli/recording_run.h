/* What `record` and `flame` share: making a recording from the command line. */
#pragma once

#include "attach/cli/arguments.h"
#include "attach/cli/selection_options.h"
#include "attach/query/samples.h"
#include "attach/record/launch.h"

#define TAKES_RECORDING                                                                                      \
    (TAKES_TARGET | TAKES(OPTION_DURATION) | TAKES(OPTION_FREQUENCY) | TAKES(OPTION_EVENT) |                 \
     TAKES(OPTION_STACKS) | TAKES(OPTION_STACK_SIZE) | TAKES(OPTION_JITDUMP) | TAKES(OPTION_MAX_HISTORY) |   \
     TAKES(OPTION_INTERVAL) | TAKES(OPTION_ALL) | TAKES_AGENT)

#define DEFAULT_RECORDING "perf.data"

/* All zero at first. */
struct recording_run {
    const struct sample_sink *sink; /* if not NULL, gets the selected samples */
    const struct selection_options *selection;
    const struct sample_sink *base_sink; /* likewise, after sink, for a comparison within the recording */
    const struct selection_options *base_selection;
    struct launch launch;
};

/* Records to path, and tells the user how it went. Returns an exit status. */
int recording_run(struct recording_run *run, const struct arguments *arguments, const char *path);

/* Waits for a launched command. Returns its status if that is not 0, and otherwise status. */
int recording_run_end(struct recording_run *run, int status);
