#include "attach/cli/commands.h"
#include "attach/cli/perf_view.h"

const struct command report_command = {
    .name = "report",
    .run = perf_view_run,
    .summary = "Run perf report on a recording, with Java names",
    .usage = "[OPTION...] [-i FILE] [-- PERF_REPORT_OPTION...]",
    .examples = "perf-java report\nperf-java report -i old.data -- --stdio --no-children -g none",
    .options = TAKES_PERF_VIEW,
    .takes_rest = true,
};
