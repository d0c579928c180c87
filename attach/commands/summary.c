#include "attach/views/summary/summary.h"

#include <errno.h>

#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/profile_input.h"
#include "attach/views/profile_comparison.h"

#define DEFAULT_ROWS 15
#define LIMIT_MAX 1e6

static double limit_of(const struct arguments *arguments)
{
    const char *text = arguments->values[OPTION_FAIL_ABOVE];
    char *end;
    if (!text)
        return 0;
    double limit = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.") || end[*end == '%'] || limit > LIMIT_MAX)
        misuse(arguments, "--fail-above takes a percentage, such as 10 or 2.5, not '%s'", text);
    if (!profile_input_has_base(arguments))
        misuse(arguments,
               "--fail-above needs something to compare with; give --base, --base-from or --base-to");
    return limit;
}

static int print_summary(struct profile *profile, const struct summary_options *options, bool as_json)
{
    char verdict[TEXT_SIZE];
    struct error err;
    if (options->has_gate && !profile_sides_are_alike(profile))
        return conclude(fail(&err, -EINVAL, "--fail-above cannot judge one event by another",
                             "record both with the same -e, or choose one that both have"),
                        &err);
    profile_sort(profile);
    struct summary summary = summary_of(profile, options);
    if (as_json)
        print_json(summary_json(&summary));
    else
        summary_write(&summary, stdout);
    int status = summary.failures ? EXIT_REGRESSION : EXIT_SUCCESS;
    fflush(stdout);
    if (summary.failures)
        say("the gate %s", summary_gate_in_words(&summary, verdict));
    summary_free(&summary);
    return status;
}

static int run(struct arguments *arguments)
{
    char selection[TEXT_SIZE];
    const char *const *values = arguments->values;
    struct sample_input input = sample_input_of(arguments);
    const char *base = profile_input_base_path(&input);
    struct pause_totals pauses = { 0 };
    const struct sample_sink pause_sink = pause_totals_sink(&pauses);
    const struct summary_options options = { { input.path, base ? base : input.path },
                                             selection_options_in_words(arguments, selection),
                                             argument_size(arguments, OPTION_ROWS, DEFAULT_ROWS, 1, 1000000),
                                             &pauses,
                                             .lists_all = !values[OPTION_ROWS],
                                             .has_gate = values[OPTION_FAIL_ABOVE],
                                             .limit = limit_of(arguments) };
    struct profile profile;
    struct thread_pools pools = { 0 };
    profile_init(&profile);
    profile.sums_holders = true;
    profile.pools = &pools;
    int status = profile_input_read(&profile, &input, &pause_sink);
    if (status == 0)
        status = print_summary(&profile, &options, values[OPTION_JSON]);
    profile_free(&profile);
    pause_totals_free(&pauses);
    thread_pools_free(&pools);
    return sample_input_end(&input, status);
}

const struct command summary_command = {
    .name = "summary",
    .run = run,
    .summary = "Print the hottest methods and threads, or compare two profiles",
    .usage = "[OPTION...] [--base FILE] [-i FILE]\n"
             "[OPTION...] TARGET... [-- PERF_RECORD_OPTION...]\n"
             "[OPTION...] --all\n"
             "[OPTION...] -- COMMAND [ARG...]",
    .examples = "perf-java summary -d 10 1234\n"
                "perf-java summary --from 14:32:05 --to 14:32:07 --lines\n"
                "perf-java summary --base-to -2m --from -2m --json\n"
                "perf-java summary --base release.data --fail-above 10 -- java -jar job.jar",
    .options = TAKES_PROFILE | TAKES(OPTION_ROWS) | TAKES(OPTION_JSON) | TAKES(OPTION_FAIL_ABOVE),
    .operands_max = TARGETS_MAX,
    .takes_rest = true,
};
