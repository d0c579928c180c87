#include "attach/cli/commands.h"
#include "attach/cli/perf_view.h"

const struct command script_command = {
    .name = "script",
    .run = perf_view_run,
    .summary = "Run perf script on a recording, with Java names",
    .usage = "[OPTION...] [-i FILE] [-- PERF_SCRIPT_OPTION...]",
    .examples = "perf-java script | stackcollapse-perf.pl\nperf-java script -- -F +pid >firefox-profiler.txt",
    .options = TAKES_PERF_VIEW,
    .takes_rest = true,
};
