#include "attach/views/why.h"

#include <errno.h>

#include "attach/base/collections.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/sample_input.h"
#include "attach/diagnosis/diagnosis.h"

#define DEFAULT_EVENTS "cpu,wall"
#define DEFAULT_SECONDS "10"

/* A launched command is recorded to its end. */
static void set_defaults(struct arguments *arguments)
{
    const char **values = arguments->values;
    bool attaches = arrlen(arguments->operands) > 0 || values[OPTION_ALL];
    if (attaches && !values[OPTION_DURATION])
        values[OPTION_DURATION] = DEFAULT_SECONDS;
    if (!values[OPTION_EVENT] && (attaches || arguments->rest[0]))
        values[OPTION_EVENT] = DEFAULT_EVENTS;
}

static int refuse_folded_stacks(const struct sample_input *input, struct error *err)
{
    return sample_input_require_recording(
        input, "nothing can be judged: folded stacks have no times, no kinds of waits and no pauses",
        "give the recording, or list their hottest methods with `perf-java summary`", err);
}

static int print(const struct sample_input *input, struct diagnosis *diagnosis, bool is_directory)
{
    char selection[TEXT_SIZE];
    struct error err;
    const struct why_report report = { diagnosis_conclude(diagnosis),
                                       diagnosis_about(diagnosis),
                                       input->path,
                                       selection_options_in_words(input->arguments, selection),
                                       is_directory,
                                       diagnosis_origin(diagnosis),
                                       input->selection.with_signatures };
    if (arrlen(report.verdicts) == 0)
        return conclude(
            fail(&err, -ENODATA,
                 TEXT("nothing can be judged, since %s has no samples of cpu, wall, lock or alloc%s",
                      input->path, *selection ? " in that selection" : ""),
                 "record with -e " DEFAULT_EVENTS),
            &err);
    if (input->arguments->values[OPTION_JSON])
        print_json(why_json(&report));
    else
        why_write_text(&report, stdout);
    return EXIT_SUCCESS;
}

static int run(struct arguments *arguments)
{
    set_defaults(arguments);
    struct sample_input input = sample_input_of(arguments);
    struct diagnosis *diagnosis = diagnosis_create();
    const struct sample_sink sink = diagnosis_sink(diagnosis);
    struct error err;
    bool is_directory = !input.records && is_segment_directory(input.path);
    input.selection.takes_each_event = !input.selection.event;
    if (!input.selection.preferred_event)
        input.selection.preferred_event = event_type_name(EVENT_WALL);
    int status = conclude(refuse_folded_stacks(&input, &err), &err);
    if (status == 0 && (status = sample_input_pass(&input, &sink)) == 0)
        status = print(&input, diagnosis, is_directory);
    diagnosis_free(diagnosis);
    return sample_input_end(&input, status);
}

const struct command why_command = {
    .name = "why",
    .run = run,
    .summary = "Explain what made a JVM slow, when, and in which method",
    .usage = "[OPTION...] [-i FILE]\n"
             "[OPTION...] TARGET...    (records " DEFAULT_EVENTS " for " DEFAULT_SECONDS " s first)\n"
             "[OPTION...] --all\n"
             "[OPTION...] -- COMMAND [ARG...]",
    .examples = "perf-java why 1234\n"
                "perf-java why -i /var/lib/perf-java --from=-10m\n"
                "perf-java why --json | jq '.findings[0]'",
    .options = TAKES_SAMPLES | TAKES(OPTION_JSON),
    .operands_max = TARGETS_MAX,
    .takes_rest = true,
};
