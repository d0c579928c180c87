#include "attach/cli/recorder_options.h"

#include <inttypes.h>

#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/cli/console.h"
#include "attach/cli/target.h"
#include "attach/events/kernel/perf_command.h"
#include "attach/events/kernel/sampling_limits.h"
#include "attach/events/waits/look_plan.h"
#include "attach/query/moment.h"

#define KEEPING_RATE 49
#define DEFAULT_SEGMENT (60 * SECOND)
#define DEFAULT_MAX_SIZE ((uint64_t)1 << 30)
#define MAX_SIZE_MIN ((uint64_t)1 << 20)
#define DEFAULT_HISTORY_LIMIT ((uint64_t)1 << 30)

static enum stack_mode stack_mode_of(const struct arguments *arguments)
{
    static const char *const names[] = {
        [STACKS_AUTO] = "auto", [STACKS_FP] = "fp", [STACKS_COPY] = "copy", [STACKS_NONE] = "none"
    };
    const char *name = arguments->values[OPTION_STACKS];
    for (size_t mode = 0; mode < COUNT_OF(names); mode++)
        if (!name || strcmp(name, names[mode]) == 0)
            return (enum stack_mode)mode;
    misuse(arguments, "--stacks takes auto, fp, copy or none, not '%s'", name);
}

static void check_perf_options(const struct arguments *arguments)
{
    static const char *const ours[] = {
        "-o", "--output", "-z", "--compression-level", "-k", "--clockid", "--switch-output", "--threads"
    };
    for (char **option = arguments->rest; *option; option++) {
        if (strcmp(*option, "--") == 0)
            misuse(arguments, "perf takes no command of its own here; set the time with -d");
        for (size_t i = 0; i < COUNT_OF(ours); i++)
            if (strncmp(*option, ours[i], strlen(ours[i])) == 0)
                misuse(arguments, "perf's %s cannot be used here, since the recording could not be read back",
                       ours[i]);
    }
    if (perf_has_option(arguments->rest, "--overwrite", 4) ||
        perf_has_option(arguments->rest, "--tail-synthesize", 4))
        misuse(arguments, "perf's --overwrite and --tail-synthesize cannot be used here, since stacks are "
                          "walked as they come");
    if (arguments->rest[0] && arguments->rest[0][0] != '-')
        misuse(arguments,
               "after a TARGET, what follows -- are options for perf, not '%s'; set the time with -d",
               arguments->rest[0]);
}

static struct sampling sampling_of_allocations(const struct arguments *arguments)
{
    const char *const *values = arguments->values;
    if (values[OPTION_NO_AGENT])
        misuse(arguments,
               "only an agent can hear of allocations, so -e alloc needs one; leave out --no-agent");
    if (values[OPTION_FREQUENCY])
        misuse(arguments, "-e alloc samples by bytes, not by time; give --interval SIZE in place of -F");
    if (values[OPTION_STACKS] || values[OPTION_STACK_SIZE] || values[OPTION_JITDUMP] ||
        (arrlen(arguments->operands) > 0 && arguments->rest[0]))
        misuse(arguments,
               "the samples of -e alloc come from the JVM; leave out --stacks, --stack-size, --jitdump "
               "and options for perf");
    return (struct sampling){ .stacks = STACKS_NONE,
                              .made = EVENT_ALLOC,
                              .is_bare = true,
                              .allocation_interval = argument_size(
                                  arguments, OPTION_INTERVAL, DEFAULT_INTERVAL, INTERVAL_MIN, INTERVAL_MAX) };
}

static void fit_to_waits(const struct arguments *arguments, struct sampling *sampling)
{
    const char *event = event_type_name(sampling->made);
    bool is_launch = recorder_options_launch(arguments);
    if (sampling->stacks != STACKS_AUTO && sampling->stacks != STACKS_COPY)
        misuse(arguments, "-e %s always walks the stacks; leave out --stacks", event);
    if (!is_launch && arguments->rest[0])
        misuse(arguments, "-e %s is no event of perf's, so it takes no options for perf after --", event);
    if (sampling->frequency > LOOK_RATE_MAX && sampling->frequency != UINT64_MAX)
        misuse(arguments, "-e %s takes a -F of at most %d", event, LOOK_RATE_MAX);
    sampling->frequency = !sampling->frequency                  ? DEFAULT_LOOK_RATE
                          : sampling->frequency < LOOK_RATE_MAX ? sampling->frequency
                                                                : LOOK_RATE_MAX;
    /* Without the agent, only samples lead to a launched command's JVMs. */
    sampling->is_bare &= !(is_launch && (arguments->values[OPTION_NO_AGENT] || sampling->is_frugal));
}

static struct sampling sampling_of(const struct arguments *arguments)
{
    const char *event = arguments->values[OPTION_EVENT], *frequency = arguments->values[OPTION_FREQUENCY];
    bool is_max = frequency && strcmp(frequency, "max") == 0;
    enum event_type made = event ? event_type_named(event) % EVENT_TYPE_COUNT : EVENT_KERNEL;
    if (made == EVENT_ALLOC)
        return sampling_of_allocations(arguments);
    if (arguments->values[OPTION_INTERVAL])
        misuse(arguments, "--interval is for -e alloc; set the rate of other events with -F");
    struct sampling sampling = {
        .event = event && !made && strcmp(event, "cpu") != 0 ? event : NULL,
        .made = made,
        .is_bare = made == EVENT_LOCK,
        .frequency = is_max ? UINT64_MAX : argument_size(arguments, OPTION_FREQUENCY, 0, 1, 1000000),
        .stacks = stack_mode_of(arguments),
        .is_frugal = arguments->values[OPTION_KEEP],
        .stack_size =
            (argument_size(arguments, OPTION_STACK_SIZE, STACK_COPY_MAX, 64, STACK_COPY_MAX) + 7) / 8 * 8,
    };
    /* Any other event is counted, unless the user gives it a rate. */
    if (sampling.is_frugal && !sampling.frequency && !sampling.event)
        sampling.frequency = KEEPING_RATE;
    if (made_event_is_of_waits(made))
        fit_to_waits(arguments, &sampling);
    else if (!is_max && sampling.frequency > sampling_frequency(&sampling))
        say("sampling at %" PRIu64 " Hz, the most that kernel.perf_event_max_sample_rate allows",
            sampling_frequency(&sampling));
    return sampling;
}

static uint64_t span_of(const struct arguments *arguments, enum option_id option, uint64_t fallback)
{
    const char *text = arguments->values[option];
    struct moment moment = { AFTER_START, fallback };
    if (text && (!moment_parse(text, &moment) || moment.kind != AFTER_START || moment.nanoseconds < SECOND))
        misuse(arguments, "--%s takes a time of at least a second, such as 90s, 10m, 1h or 2d, not '%s'",
               option == OPTION_KEEP ? "keep" : "segment", text);
    return moment.nanoseconds;
}

static struct keeping keeping_of(const struct arguments *arguments)
{
    const char *const *values = arguments->values;
    uint64_t time = span_of(arguments, OPTION_KEEP, 0);
    if (!time && (values[OPTION_SEGMENT] || values[OPTION_MAX_SIZE] || values[OPTION_ON_SEGMENT]))
        misuse(arguments,
               "--segment, --max-size and --on-segment are for a directory of segments; add --keep TIME");
    if (time && !values[OPTION_OUTPUT])
        misuse(arguments, "--keep needs -o DIRECTORY, for its segments");
    return (struct keeping){
        time, span_of(arguments, OPTION_SEGMENT, time < DEFAULT_SEGMENT ? time : DEFAULT_SEGMENT),
        argument_size(arguments, OPTION_MAX_SIZE, DEFAULT_MAX_SIZE, MAX_SIZE_MIN, (uint64_t)1 << 50),
        values[OPTION_ON_SEGMENT]
    };
}

/* For --all and --keep. */
static void check_from_outside(const struct arguments *arguments, const struct sampling *sampling)
{
    const char *const *values = arguments->values, *option = values[OPTION_ALL] ? "--all" : "--keep";
    if (values[OPTION_AGENT] || sampling->made == EVENT_ALLOC)
        misuse(arguments, "%s loads nothing into a JVM, and %s does; record that of one JVM, for a time",
               option, values[OPTION_AGENT] ? "--agent" : "-e alloc");
    if (values[OPTION_JITDUMP])
        misuse(arguments, "%s cannot be combined with --jitdump; use `perf-java report` or `script`", option);
    if (source_needs_perf(sampling))
        misuse(
            arguments,
            "%s takes cpu, wall, lock, or one software event or tracepoint that perf can open here, and no "
            "options for perf",
            option);
}

bool recorder_options_launch(const struct arguments *arguments)
{
    return arrlen(arguments->operands) == 0 && !arguments->values[OPTION_ALL] && arguments->rest[0];
}

struct recorder recorder_options_of(const struct arguments *arguments, const char *path)
{
    static char *const no_options[] = { NULL };
    const char *const *values = arguments->values;
    bool is_launch = recorder_options_launch(arguments);
    if (values[OPTION_ALL] && (arguments->operands || arguments->rest[0]))
        misuse(arguments, "--all is every JVM in sight; give no TARGET with it, and nothing after --");
    if (!is_launch && !values[OPTION_ALL] && !arguments->operands)
        misuse(arguments, NO_TARGET);
    if (!is_launch)
        check_perf_options(arguments);
    struct recorder recorder = {
        .path = path,
        .sampling = sampling_of(arguments),
        .duration = argument_duration(arguments, OPTION_DURATION, 0),
        .history_limit =
            argument_size(arguments, OPTION_MAX_HISTORY, DEFAULT_HISTORY_LIMIT, 4096, (uint64_t)1 << 40),
        .agent = target_agent_choice(arguments),
        .jitdump = values[OPTION_JITDUMP],
        .force = values[OPTION_FORCE],
        .follows_all = values[OPTION_ALL],
        .keeping = keeping_of(arguments),
    };
    recorder.sampling.perf_options = is_launch ? no_options : arguments->rest;
    if (recorder.follows_all || recorder.keeping.time) {
        check_from_outside(arguments, &recorder.sampling);
        recorder.agent = AGENT_NEVER;
    }
    return recorder;
}
