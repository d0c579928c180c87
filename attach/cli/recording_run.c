#include "attach/cli/recording_run.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "agent/shared/allocation_wire.h"
#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/capture/recorder.h"
#include "attach/cli/console.h"
#include "attach/cli/recording_quality.h"
#include "attach/cli/target.h"
#include "attach/export/jitdump.h"
#include "attach/export/map_installer.h"
#include "attach/process/process.h"
#include "attach/sampling/allowance.h"
#include "attach/sampling/perf_command.h"
#include "attach/waits/look_plan.h"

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
                              .made = MADE_ALLOC,
                              .is_bare = true,
                              .allocation_interval = argument_size(arguments, OPTION_INTERVAL, DEFAULT_INTERVAL,
                                                                   INTERVAL_MIN, INTERVAL_MAX) };
}

static void fit_to_waits(const struct arguments *arguments, struct sampling *sampling)
{
    const char *event = made_event_name(sampling->made);
    bool is_launch = arrlen(arguments->operands) == 0;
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
    sampling->is_bare &= !(is_launch && arguments->values[OPTION_NO_AGENT]);
}

static struct sampling sampling_of(const struct arguments *arguments)
{
    const char *event = arguments->values[OPTION_EVENT], *frequency = arguments->values[OPTION_FREQUENCY];
    bool is_max = frequency && strcmp(frequency, "max") == 0;
    enum made_event made = event ? made_event_named(event) : MADE_NONE;
    if (made == MADE_ALLOC)
        return sampling_of_allocations(arguments);
    if (arguments->values[OPTION_INTERVAL])
        misuse(arguments, "--interval is for -e alloc; set the rate of other events with -F");
    struct sampling sampling = {
        .event = event && !made && strcmp(event, "cpu") != 0 ? event : NULL,
        .made = made,
        .is_bare = made == MADE_LOCK,
        .frequency = is_max ? UINT64_MAX : argument_size(arguments, OPTION_FREQUENCY, 0, 1, 1000000),
        .stacks = stack_mode_of(arguments),
        .stack_size =
            (argument_size(arguments, OPTION_STACK_SIZE, STACK_COPY_MAX, 64, STACK_COPY_MAX) + 7) / 8 * 8,
    };
    if (made_event_is_of_waits(made))
        fit_to_waits(arguments, &sampling);
    else if (!is_max && sampling.frequency > allowance_frequency(&sampling))
        say("sampling at %" PRIu64 " Hz, the most that kernel.perf_event_max_sample_rate allows",
            allowance_frequency(&sampling));
    return sampling;
}

static void show_progress(uint64_t elapsed, uint64_t size)
{
    fprintf(stderr, "\r\033[KRecording: %llu s, %.1f MB. Ctrl-C ends it.",
            (unsigned long long)(elapsed / SECOND), (double)size / 1e6);
}

static void say_and_free(char **notes)
{
    for (size_t i = 0; i < arrlenu(notes); i++)
        say("%s", notes[i]);
    free_strings(notes);
}

static void say_notes(struct recorder *recorder, size_t *said)
{
    for (; *said < arrlenu(recorder->notes); ++*said)
        say("%s", recorder->notes[*said]);
}

static int begin(struct recording_run *run, const struct arguments *arguments, struct recorder *recorder,
                 struct error *err)
{
    static char *const no_options[] = { NULL };
    if (arrlen(arguments->operands) == 0 && arguments->rest[0]) {
        catch_interrupts();
        recorder->sampling.perf_options = no_options;
        int rc = recorder_launch(recorder, &run->launch, arguments->rest, err);
        run->launched = recorder->launch != NULL;
        return rc;
    }
    check_perf_options(arguments);
    recorder->sampling.perf_options = arguments->rest;
    /* A launched command has the terminal to itself. */
    recorder->progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    struct jvm jvm;
    target_open(arguments, &jvm);
    int rc = recorder_attach(recorder, &jvm, err);
    target_done();
    return rc;
}

struct shared_pass {
    struct sample_counter counter;
    const struct sample_sink *sink;
};

static void count_and_pass_on(void *context, const struct sample *sample)
{
    struct shared_pass *pass = context;
    sample_counter_add(&pass->counter, sample);
    pass->sink->take(pass->sink->context, sample);
}

static int count_samples(const struct recording_run *run, const struct recorder *recorder,
                         struct recording *recording, struct sample_counts *counts, struct error *err)
{
    uint64_t depth_limit =
        recorder->sampling.stacks == STACKS_FP ? (uint64_t)kernel_setting("perf_event_max_stack", 127) : 0;
    if (!run->sink) {
        *counts = sample_counts_take(recording, depth_limit);
        return 0;
    }
    struct shared_pass pass = { { recording, depth_limit }, run->sink };
    run->sink->begin(run->sink->context, recording);
    int rc = samples_pass_named(recording, count_and_pass_on, &pass, err);
    *counts = sample_counter_finish(&pass.counter);
    return rc;
}

/* Takes over caveats. */
static void store_caveats(struct recording *recording, char **caveats)
{
    for (size_t i = 0; i < arrlenu(caveats); i++)
        arrput(recording->about.caveats, caveats[i]);
    if (caveats)
        about_store(&recording->about, recording->path);
    arrfree(caveats);
}

static int conclude_recording(const struct recording_run *run, const struct recorder *recorder,
                              struct recording *recording, struct error *err)
{
    struct sample_counts counts;
    int rc = recording_open(recording, recorder->path, err);
    if (rc < 0 || (rc = count_samples(run, recorder, recording, &counts, err)) < 0)
        return rc;
    if (recorder->sampling.made != MADE_ALLOC) /* it knows no code, and would displace a map that does */
        say_and_free(map_installer_leave(recording, recorder->facts.has_only_sampled_code));
    if (recorder->jitdump && counts.samples > 0 && (rc = jitdump_inject(recording, err)) < 0)
        fail(err, rc, ERROR_SENTENCE(err),
             TEXT("%s is good, but without what --jitdump adds", recorder->path));
    recording_prune(recording);
    quality_warn_of_damage(recording);
    store_caveats(recording, quality_print(&counts, recorder, recording, recorder->jitdump && rc == 0));
    if (run->sink)
        run->sink->end(run->sink->context, recording);
    return rc;
}

int recording_run(struct recording_run *run, const struct arguments *arguments, const char *path)
{
    const char *const *values = arguments->values;
    struct recorder recorder = {
        .path = path,
        .sampling = sampling_of(arguments),
        .duration = argument_duration(arguments, OPTION_DURATION, 0),
        .history_limit =
            argument_size(arguments, OPTION_MAX_HISTORY, DEFAULT_HISTORY_LIMIT, 4096, (uint64_t)1 << 40),
        .agent = target_agent_choice(arguments),
        .jitdump = values[OPTION_JITDUMP],
        .force = values[OPTION_FORCE],
    };
    struct error err;
    size_t said = 0;
    int rc = begin(run, arguments, &recorder, &err);
    say_notes(&recorder, &said);
    if (rc == 0)
        rc = recorder_run(&recorder, &err);
    if (recorder.progress)
        fputs("\r\033[K", stderr);
    say_notes(&recorder, &said);
    recorder_close(&recorder);
    run->is_discarded = recorder.facts.is_discarded;
    if (rc == 0 && recorder.facts.is_discarded)
        free_strings(quality_print(&(struct sample_counts){ 0 }, &recorder, NULL, false));
    if (rc == 0 && !recorder.facts.is_discarded) {
        struct recording recording;
        rc = conclude_recording(run, &recorder, &recording, &err);
        recording_close(&recording);
    }
    const struct error *early_end = &recorder.facts.early_end;
    if (early_end->code)
        say("the recording ended early: %s", ERROR_SENTENCE(early_end));
    return conclude(rc, &err) || early_end->code ? EXIT_FAILURE : EXIT_SUCCESS;
}

int recording_run_end(struct recording_run *run, int status)
{
    if (!run->launched)
        return status;
    int command_status = run->launch.released ? launch_wait(&run->launch) : 0;
    if (launch_close(&run->launch))
        say("the command left processes running, whose JAVA_TOOL_OPTIONS name %s; remove its directory when "
            "they have ended",
            run->launch.directory.library);
    return command_status ? command_status : status;
}
