#include "attach/cli/recorder_options.h"

#include <inttypes.h>

#include "agent/shared/allocation_wire.h"
#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/cli/console.h"
#include "attach/cli/target.h"
#include "attach/events/kernel/perf_command.h"
#include "attach/events/kernel/sampling_limits.h"
#include "attach/query/moment.h"
#include "attach/record/event_set.h"

#define FROM_OUTSIDE "%s loads nothing into a JVM, and %s does; record that of one JVM, for a time"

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

/* A recorder that stays on also samples the waits, unless an option that is only for the CPU rules that out.
 */
static const char *default_events(const struct arguments *arguments, const struct sampling *sampling)
{
    bool walks = sampling->stacks == STACKS_AUTO || sampling->stacks == STACKS_COPY;
    return arguments->values[OPTION_KEEP] && walks && !sampling->perf_options[0] ? "cpu,wall" : "cpu";
}

/* A list is either of our own events, or all for perf. */
static void parse_events(const struct arguments *arguments, struct sampling *sampling)
{
    const char *list = arguments->values[OPTION_EVENT] ? arguments->values[OPTION_EVENT]
                                                       : default_events(arguments, sampling),
               *foreign = NULL;
    bool is_listed[EVENT_TYPE_COUNT] = { false };
    for (const char *at = list, *end; at; at = *end ? end + 1 : NULL) {
        end = strchrnul(at, ',');
        enum event_type event = event_type_named(TEXT("%.*s", (int)(end - at), at));
        if (event == EVENT_TYPE_COUNT) {
            foreign = foreign ? foreign : at;
        } else if (!is_listed[event]) {
            is_listed[event] = true;
            arrput(sampling->events, event);
        }
    }
    if (foreign && sampling->events)
        misuse(
            arguments,
            "-e %s goes only with other events of perf-java's own, and '%.*s' is none; record that apart%s",
            event_type_name(sampling->events[0]), (int)strcspn(foreign, ","), foreign,
            sampling->events[0] == EVENT_KERNEL ? ", or write cpu-clock for cpu" : "");
    if (foreign) {
        sampling->perf_event = list;
        arrput(sampling->events, EVENT_KERNEL);
    }
}

static bool goes_by_time(const struct sampling *sampling)
{
    for (size_t i = 0; i < arrlenu(sampling->events); i++)
        if (event_type_unit(sampling->events[i]) != UNIT_BYTES)
            return true;
    return false;
}

/* For one of our own events. -F is its rate only where it does not also set that of `cpu`. */
static void check_event(const struct arguments *arguments, const struct sampling *sampling,
                        enum event_type event, bool has_cpu)
{
    const struct producer_type *type = producer_types[event];
    const char *const *values = arguments->values, *name = event_type_name(event);
    if (type->agent_options && values[OPTION_NO_AGENT])
        misuse(arguments, "only an agent can record -e %s; leave out --no-agent", name);
    if (type->agent_options && (values[OPTION_ALL] || values[OPTION_KEEP]))
        misuse(arguments, FROM_OUTSIDE, values[OPTION_ALL] ? "--all" : "--keep", TEXT("-e %s", name));
    if (!goes_by_time(sampling) && values[OPTION_FREQUENCY])
        misuse(arguments, "-e %s samples by bytes, not by time; give --interval SIZE in place of -F", name);
    if (!goes_by_time(sampling) && (values[OPTION_STACKS] || values[OPTION_STACK_SIZE] ||
                                    values[OPTION_JITDUMP] || sampling->perf_options[0]))
        misuse(arguments,
               "the samples of -e %s come from the JVM; leave out --stacks, --stack-size, --jitdump "
               "and options for perf",
               name);
    if (type->needs_walk && sampling->stacks != STACKS_AUTO && sampling->stacks != STACKS_COPY)
        misuse(arguments, "-e %s always walks the stacks; leave out --stacks", name);
    if (sampling->perf_options[0])
        misuse(arguments, "-e %s is no event of perf's, so it takes no options for perf after --", name);
    if (type->rate_max && !has_cpu && sampling->frequency > type->rate_max &&
        sampling->frequency != UINT64_MAX)
        misuse(arguments, "-e %s takes a -F of at most %" PRIu64, name, type->rate_max);
}

static struct sampling sampling_of(const struct arguments *arguments, char *const *perf_options)
{
    const char *const *values = arguments->values;
    bool is_max = values[OPTION_FREQUENCY] && strcmp(values[OPTION_FREQUENCY], "max") == 0, has_cpu = false,
         has_bytes = false;
    struct sampling sampling = {
        .perf_options = perf_options,
        .frequency = is_max ? UINT64_MAX : argument_size(arguments, OPTION_FREQUENCY, 0, 1, 1000000),
        .stacks = stack_mode_of(arguments),
        .stack_size =
            (argument_size(arguments, OPTION_STACK_SIZE, STACK_COPY_MAX, 64, STACK_COPY_MAX) + 7) / 8 * 8,
        .pace = values[OPTION_KEEP] ? &always_on_pace : &usual_pace,
    };
    parse_events(arguments, &sampling);
    for (size_t i = 0; i < arrlenu(sampling.events); i++) {
        has_cpu |= sampling.events[i] == EVENT_KERNEL;
        has_bytes |= event_type_unit(sampling.events[i]) == UNIT_BYTES;
    }
    for (size_t i = 0; i < arrlenu(sampling.events); i++)
        if (sampling.events[i] != EVENT_KERNEL)
            check_event(arguments, &sampling, sampling.events[i], has_cpu);
    if (values[OPTION_INTERVAL] && !has_bytes)
        misuse(
            arguments,
            "--interval is for -e alloc and the other events in bytes; set the rate of other events with -F");
    sampling.interval = argument_size(arguments, OPTION_INTERVAL, 0, INTERVAL_MIN, INTERVAL_MAX);
    /* Any event of perf's is counted, unless the user gives it a rate. */
    if (values[OPTION_KEEP] && !sampling.frequency && !sampling.perf_event)
        sampling.frequency = KEEPING_RATE;
    if (has_cpu && !is_max && sampling.frequency > sampling_frequency(&sampling))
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

struct keeping recorder_options_keeping(const struct arguments *arguments)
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
    if (values[OPTION_AGENT])
        misuse(arguments, FROM_OUTSIDE, option, "--agent");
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

struct record_options recorder_options_of(const struct arguments *arguments, const char *path)
{
    static char *const no_options[] = { NULL };
    const char *const *values = arguments->values;
    bool is_launch = recorder_options_launch(arguments);
    if (values[OPTION_ALL] && (arguments->operands || arguments->rest[0]))
        misuse(arguments, "--all records every JVM; give no TARGET with it, and nothing after --");
    if (!is_launch && !values[OPTION_ALL] && !arguments->operands)
        misuse(arguments, NO_TARGET);
    if (!is_launch)
        check_perf_options(arguments);
    struct record_options options = {
        .path = path,
        .sampling = sampling_of(arguments, is_launch ? no_options : arguments->rest),
        .duration = argument_duration(arguments, OPTION_DURATION, 0),
        .history_limit =
            argument_size(arguments, OPTION_MAX_HISTORY, DEFAULT_HISTORY_LIMIT, 4096, (uint64_t)1 << 40),
        .agent = target_agent_choice(arguments),
        .jitdump = values[OPTION_JITDUMP],
        .force = values[OPTION_FORCE],
    };
    if (values[OPTION_ALL] || values[OPTION_KEEP]) {
        check_from_outside(arguments, &options.sampling);
        options.agent = AGENT_NEVER;
    }
    return options;
}
