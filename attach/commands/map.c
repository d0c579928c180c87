#include <stdlib.h>

#include "attach/base/output_file.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/map_options.h"
#include "attach/cli/target.h"

static int run(struct arguments *arguments)
{
    struct map_request request = map_options_request(arguments);
    struct map_result result;
    struct error err;
    struct jvm jvm;
    target_open(arguments, &jvm);
    int rc = map_request(&jvm, &request, &result, &err);
    if (rc == 0) {
        map_options_warn(&jvm, &result);
        if (!output_is_stdout(result.path))
            puts(result.path);
    }
    jvm_close(&jvm);
    free((char *)request.options);
    return conclude(rc, &err);
}

const struct command map_command = {
    .name = "map",
    .run = run,
    .summary = "Write /tmp/perf-PID.map, which gives stock perf Java names",
    .usage = "[--inline] [--options LIST] [-o FILE] TARGET",
    .examples = "perf record -p 1234 -- sleep 5; perf-java map 1234; perf report\n"
                "perf-java map --inline app.jar\n"
                "perf-java map --options interval=1 1234    # keep it current, for bpftrace",
    .options = TAKES_TARGET | TAKES_MAP_STYLE | TAKES(OPTION_OUTPUT),
    .operands_max = 1,
};
