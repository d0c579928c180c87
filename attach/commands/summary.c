#include "attach/views/summary.h"

#include "attach/cli/commands.h"
#include "attach/cli/profile_input.h"

#define DEFAULT_ROWS 15

static int run(struct arguments *arguments)
{
    char selection[TEXT_SIZE];
    struct sample_input input = sample_input_of(arguments);
    struct pause_totals pauses = { 0 };
    const struct sample_sink pause_sink = pause_totals_sink(&pauses);
    const struct summary_options options = { { input.path, arguments->values[OPTION_BASE] },
                                             selection_options_in_words(arguments, selection),
                                             argument_size(arguments, OPTION_ROWS, DEFAULT_ROWS, 1, 1000000),
                                             &pauses };
    struct profile profile;
    struct thread_pools pools = { 0 };
    profile_init(&profile);
    profile.sums_holders = true;
    profile.pools = &pools;
    int status = profile_input_read(&profile, &input, &pause_sink);
    if (status == 0) {
        profile_sort(&profile);
        summary_write(&profile, &options, stdout);
    }
    profile_free(&profile);
    pause_totals_free(&pauses);
    thread_pools_free(&pools);
    return sample_input_end(&input, status);
}

const struct command summary_command = {
    .name = "summary",
    .run = run,
    .summary = "Print the hottest methods and the busiest threads",
    .usage = "[OPTION...] [--base FILE] [-i FILE]\n"
             "[OPTION...] TARGET... [-- PERF_RECORD_OPTION...]\n"
             "[OPTION...] --all\n"
             "[OPTION...] -- COMMAND [ARG...]",
    .examples = "perf-java summary -d 10 1234\n"
                "perf-java summary --from 14:32:05 --to 14:32:07 --lines\n"
                "perf-java summary --base perf.data.old -n 5",
    .options = TAKES_PROFILE | TAKES(OPTION_ROWS),
    .operands_max = TARGETS_MAX,
    .takes_rest = true,
};
