#include <string.h>

#include "attach/cli/commands.h"
#include "attach/cli/recorder_options.h"
#include "attach/cli/recording_run.h"

static int run(struct arguments *arguments)
{
    const char *path =
        arguments->values[OPTION_OUTPUT] ? arguments->values[OPTION_OUTPUT] : DEFAULT_RECORDING;
    if (strcmp(path, "-") == 0 || !*path)
        misuse(arguments, "a recording is a file with a directory beside it; give -o the name of a file");
    struct recording_run recording = { 0 };
    int status = recording_run(&recording, arguments, path);
    return recording_run_end(&recording, status);
}

const struct command record_command = {
    .name = "record",
    .run = run,
    .summary = "Record a profile into perf.data and perf.data.java/",
    .usage = "[OPTION...] TARGET... [-- PERF_RECORD_OPTION...]\n[OPTION...] --all\n[OPTION...] -- COMMAND "
             "[ARG...]",
    .examples = "perf-java record -d 30 1234\n"
                "perf-java record -- java -jar app.jar\n"
                "perf-java record --all --keep 1h -o /var/lib/perf-java\n"
                "perf-java record -d 60 -e nativemem 1234\n"
                "perf-java record -d 10 -e page-faults 1234\n"
                "perf-java record -d 10 --jitdump 1234 && perf annotate",
    .options = TAKES_RECORDING | TAKES_KEEPING | TAKES(OPTION_OUTPUT),
    .operands_max = TARGETS_MAX,
    .takes_rest = true,
};
