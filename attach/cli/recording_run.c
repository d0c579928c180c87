#include "attach/cli/recording_run.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/cli/console.h"
#include "attach/cli/recorder_options.h"
#include "attach/cli/recording_quality.h"
#include "attach/cli/sample_input.h"
#include "attach/cli/target.h"
#include "attach/os/helper.h"
#include "attach/os/own_limits.h"
#include "attach/os/process.h"
#include "attach/record/event_set.h"
#include "attach/views/stock_perf/jitdump.h"
#include "attach/views/stock_perf/map_installer.h"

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

/* One use of a recorder. */
struct job {
    const struct arguments *arguments;
    struct record_options options;
    struct keeping keeping;
    struct output *output;
    struct recorder *recorder;
    struct record_result result;
};

static int open_recorder(struct job *job, struct error *err)
{
    const char *path = job->options.path;
    int rc = job->keeping.time
                 ? segments_output_open(&job->output, path, &job->keeping, &real_segment_ports, say_text, err)
                 : single_output_open(&job->output, path, err);
    if (rc == 0)
        job->recorder = recorder_create(&job->options, job->output, &job->result);
    return rc;
}

/* All are found before any is asked for anything. */
static int attach_targets(struct job *job, struct error *err)
{
    struct jvm *jvms = NULL, jvm;
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < arrlenu(job->arguments->operands); i++)
        if ((rc = target_open_one(job->arguments, i, &jvm, err)) == 0)
            arrput(jvms, jvm);
    if (rc == 0)
        rc = open_recorder(job, err);
    for (size_t i = 0; i < arrlenu(jvms); i++) {
        if (i > 0)
            target_renew(job->arguments, &jvms[i]);
        if (rc == 0)
            rc = recorder_attach(job->recorder, &jvms[i], err);
        else
            jvm_close(&jvms[i]);
    }
    arrfree(jvms);
    if (rc == 0)
        rc = recorder_follow_attached(job->recorder, err);
    target_done();
    return rc;
}

static int begin(struct recording_run *run, struct job *job, struct error *err)
{
    const struct arguments *arguments = job->arguments;
    if (arguments->operands) {
        own_limits_raise();
        return attach_targets(job, err);
    }
    catch_interrupts();
    if (arguments->values[OPTION_ALL] && !own_right_to_trace())
        say("only this user's JVMs are visible; for all, " MEMORY_REMEDY);
    int rc = open_recorder(job, err);
    if (rc < 0)
        return rc;
    return arguments->values[OPTION_ALL]
               ? recorder_follow_all(job->recorder, err)
               : recorder_follow_command(job->recorder, &run->launch, arguments->rest, err);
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

static void pass_pause_on(void *context, const struct selected_pause *pause)
{
    const struct sample_sink *sink = ((struct shared_pass *)context)->sink;
    sink->take_pause(sink->context, pause);
}

static void pass_reading_on(void *context, const struct gauge_reading *reading)
{
    const struct sample_sink *sink = ((struct shared_pass *)context)->sink;
    sink->take_reading(sink->context, reading);
}

/* The report on a recording needs all samples, so only a view of all can share its pass. */
static bool shares_pass(const struct recording_run *run, const struct recording *recording)
{
    return run->sink && selection_options_take_all(run->selection, recording);
}

static int count_samples(const struct recording_run *run, const struct job *job, struct recording *recording,
                         struct sample_counts *counts, struct error *err)
{
    uint64_t depth_limit =
        job->result.stacks == STACKS_FP ? (uint64_t)kernel_setting("perf_event_max_stack", 127) : 0;
    if (!shares_pass(run, recording)) {
        *counts = sample_counts_take(recording, depth_limit);
        return 0;
    }
    struct shared_pass pass = { { recording, depth_limit }, run->sink };
    const struct sample_sink sink = { .take = count_and_pass_on,
                                      .context = &pass,
                                      .take_pause = run->sink->take_pause ? pass_pause_on : NULL,
                                      .take_reading = run->sink->take_reading ? pass_reading_on : NULL };
    run->sink->begin(run->sink->context, recording);
    int rc = samples_pass_to(recording, &sink, err);
    *counts = sample_counter_finish(&pass.counter);
    return rc;
}

/* Takes over caveats. */
static void store_caveats(struct recording *recording, char **caveats)
{
    for (size_t i = 0; i < arrlenu(caveats); i++)
        arrput(recording->about.caveats, caveats[i]);
    if (caveats)
        about_store(&recording->about, recording->store);
    arrfree(caveats);
}

static int conclude_recording(const struct recording_run *run, const struct job *job,
                              struct recording *recording, struct error *err)
{
    struct sample_counts counts;
    int rc = recording_load(recording, job->output->store, err);
    if (rc < 0 || (rc = count_samples(run, job, recording, &counts, err)) < 0)
        return rc;
    /* -e alloc knows no code, and would displace a map that does. --all leaves nothing in any container. */
    if (events_need_code(&job->options.sampling) && !job->arguments->values[OPTION_ALL])
        say_and_free(map_installer_leave(recording, job->result.has_only_sampled_code));
    if (job->options.jitdump && counts.samples > 0 && (rc = jitdump_inject(recording, err)) < 0)
        fail(err, rc, ERROR_SENTENCE(err),
             TEXT("%s is good, but without what --jitdump adds", job->options.path));
    recording_prune(recording);
    quality_warn_of_damage(recording);
    store_caveats(recording, quality_print(&counts, &job->options, &job->result, recording,
                                           job->options.jitdump && rc == 0));
    if (shares_pass(run, recording))
        run->sink->end(run->sink->context, recording);
    return rc;
}

static int view(struct store *store, const struct selection_options *selection,
                const struct sample_sink *sink, struct error *err)
{
    struct recording recording;
    int rc = recording_load(&recording, store, err);
    if (rc == 0)
        rc = sample_input_select(&recording, selection, sink, err);
    recording_close(&recording);
    return rc;
}

/* All of this comes before the recording gets its name, under which another run could displace it. */
static int report_on(struct recording_run *run, const struct job *job, struct error *err)
{
    const struct output *output = job->output;
    if (output->is_continuous) {
        say("%" PRIu64 " samples in %" PRIu64 " new segments in %s", job->result.samples, output->kept,
            job->options.path);
        return 0;
    }
    if (!output->kept) {
        free_strings(quality_print(&(struct sample_counts){ 0 }, &job->options, &job->result, NULL, false));
        return 0;
    }
    struct recording recording;
    int rc = conclude_recording(run, job, &recording, err);
    bool is_viewed = shares_pass(run, &recording);
    recording_close(&recording);
    if (rc < 0 || !run->sink || job->result.early_end.code)
        return rc;
    if (!is_viewed)
        rc = view(output->store, run->selection, run->sink, err);
    return rc == 0 && run->base_sink ? view(output->store, run->base_selection, run->base_sink, err) : rc;
}

int recording_run(struct recording_run *run, const struct arguments *arguments, const char *path)
{
    struct job job = { arguments, recorder_options_of(arguments, path), recorder_options_keeping(arguments) };
    struct error err;
    job.options.say = say_text;
    job.options.on_start = quality_print_start;
    /* A launched command has the terminal to itself. */
    if (!recorder_options_launch(arguments) && !job.keeping.time && isatty(STDERR_FILENO))
        job.options.progress = show_progress;
    helpers_set_patience(HELPER_PATIENCE);
    int rc = begin(run, &job, &err), status = EXIT_SUCCESS;
    if (rc == 0)
        rc = recorder_run(job.recorder, &err);
    if (job.options.progress)
        fputs("\r\033[K", stderr);
    if (job.recorder) {
        recorder_tell(job.recorder);
        recorder_free(job.recorder);
    }
    if (rc == 0) {
        /* Ctrl-C also ends a `tee` that reads our messages, and the recording must still get its name. */
        sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
        status = conclude(report_on(run, &job, &err), &err);
        signal(SIGPIPE, on_broken_pipe);
        rc = job.output->finish(job.output, &err);
    }
    if (job.output)
        job.output->close(job.output);
    free_strings(job.result.report.notes);
    arrfree(job.result.events);
    arrfree(job.options.sampling.events);
    const struct error *early_end = &job.result.early_end;
    if (early_end->code)
        say("the recording ended early: %s", ERROR_SENTENCE(early_end));
    return conclude(rc, &err) || early_end->code ? EXIT_FAILURE : status;
}

int recording_run_end(struct recording_run *run, int status)
{
    if (!run->launch.is_prepared)
        return status;
    int command_status = run->launch.released ? launch_wait(&run->launch) : 0;
    if (launch_close(&run->launch))
        say("the command left processes running, whose JAVA_TOOL_OPTIONS name %s; remove its directory when "
            "they have ended",
            run->launch.directory.library);
    return command_status ? command_status : status;
}
