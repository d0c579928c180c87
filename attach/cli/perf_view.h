/* Runs one of perf's own views on a copy of a recording that has the exact names. */
#pragma once

#include "attach/cli/selection_options.h"

#define TAKES_PERF_VIEW (TAKES(OPTION_INPUT) | TAKES(OPTION_NO_INLINE) | TAKES_SELECTION)

/* perf's command has the name of ours. Returns its status. */
int perf_view_run(struct arguments *arguments);
