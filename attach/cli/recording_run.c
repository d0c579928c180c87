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

static bool is_attached(const struct recorder *recorder, pid_t pid)
{
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        if (recorder->jvms[i]->jvm.pid == pid)
            return true;
    return false;
}

/* All are found before any is asked for anything. */
static int attach_targets(const struct arguments *arguments, struct recorder *recorder, struct error *err)
{
    struct jvm *jvms = NULL, jvm;
    int rc = 0;
    own_limits_raise();
    for (size_t i = 0; rc == 0 && i < arrlenu(arguments->operands); i++)
        if ((rc = target_open_one(arguments, i, &jvm, err)) == 0)
            arrput(jvms, jvm);
    if (rc == 0)
        rc = recorder_open(recorder, err);
    for (size_t i = 0; i < arrlenu(jvms); i++) {
        if (i > 0)
            target_renew(arguments, &jvms[i]);
        if (rc == 0 && !is_attached(recorder, jvms[i].pid))
            rc = recorder_attach(recorder, &jvms[i], err);
        else
            jvm_close(&jvms[i]);
    }
    arrfree(jvms);
    if (rc == 0)
        rc = recorder_choose_stacks(recorder, err);
    target_done();
    return rc;
}

static int begin(struct recording_run *run, const struct arguments *arguments, struct recorder *recorder,
                 struct error *err)
{
    bool is_launch = recorder_options_launch(arguments);
    /* A launched command has the terminal to itself. */
    recorder->progress =
        !is_launch && !recorder->keeping.time && isatty(STDERR_FILENO) ? show_progress : NULL;
    if (arguments->operands)
        return attach_targets(arguments, recorder, err);
    catch_interrupts();
    if (recorder->follows_all && !own_right_to_trace())
        say("only this user's JVMs are in sight; for all, " MEMORY_REMEDY);
    int rc = recorder_open(recorder, err);
    if (rc == 0 && is_launch)
        rc = recorder_launch(recorder, &run->launch, arguments->rest, err);
    run->launched = recorder->launch != NULL;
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

/* The report on a recording needs all samples, so only a view of all can share its pass. */
static bool shares_pass(const struct recording_run *run, const struct recording *recording)
{
    return run->sink && selection_options_take_all(run->selection, recording);
}

static int count_samples(const struct recording_run *run, const struct recorder *recorder,
                         struct recording *recording, struct sample_counts *counts, struct error *err)
{
    uint64_t depth_limit =
        recorder->sampling.stacks == STACKS_FP ? (uint64_t)kernel_setting("perf_event_max_stack", 127) : 0;
    if (!shares_pass(run, recording)) {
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
        about_store(&recording->about, recording->store);
    arrfree(caveats);
}

static int conclude_recording(const struct recording_run *run, const struct recorder *recorder,
                              struct recording *recording, struct error *err)
{
    struct sample_counts counts;
    int rc = recording_load(recording, recorder->output->store, err);
    if (rc < 0 || (rc = count_samples(run, recorder, recording, &counts, err)) < 0)
        return rc;
    /* -e alloc knows no code, and would displace a map that does. --all leaves nothing in any container. */
    if (recorder->sampling.made != EVENT_ALLOC && !recorder->follows_all)
        say_and_free(map_installer_leave(recording, recorder->facts.has_only_sampled_code));
    if (recorder->jitdump && counts.samples > 0 && (rc = jitdump_inject(recording, err)) < 0)
        fail(err, rc, ERROR_SENTENCE(err),
             TEXT("%s is good, but without what --jitdump adds", recorder->path));
    recording_prune(recording);
    quality_warn_of_damage(recording);
    store_caveats(recording, quality_print(&counts, recorder, recording, recorder->jitdump && rc == 0));
    if (shares_pass(run, recording))
        run->sink->end(run->sink->context, recording);
    return rc;
}

/* All of this comes before the recording gets its name, under which another run could displace it. */
static int account_for(struct recording_run *run, struct recorder *recorder, struct error *err)
{
    const struct output *output = recorder->output;
    if (output->is_continuous) {
        say("%" PRIu64 " samples in %" PRIu64 " new segments in %s", recorder->facts.samples, output->kept,
            recorder->path);
        return 0;
    }
    if (!output->kept) {
        free_strings(quality_print(&(struct sample_counts){ 0 }, recorder, NULL, false));
        return 0;
    }
    struct recording recording;
    int rc = conclude_recording(run, recorder, &recording, err);
    bool is_viewed = shares_pass(run, &recording);
    recording_close(&recording);
    if (rc < 0 || !run->sink || is_viewed || recorder->facts.early_end.code)
        return rc;
    if ((rc = recording_load(&recording, output->store, err)) == 0)
        rc = sample_input_select(&recording, run->selection, run->sink, err);
    recording_close(&recording);
    return rc;
}

int recording_run(struct recording_run *run, const struct arguments *arguments, const char *path)
{
    struct recorder recorder = recorder_options_of(arguments, path);
    struct error err;
    recorder.say = say_text;
    recorder.on_start = quality_print_start;
    helpers_set_patience(HELPER_PATIENCE);
    int rc = begin(run, arguments, &recorder, &err);
    recorder_tell(&recorder);
    if (rc == 0)
        rc = recorder_run(&recorder, &err);
    if (recorder.progress)
        fputs("\r\033[K", stderr);
    recorder_tell(&recorder);
    int status = EXIT_SUCCESS;
    if (rc == 0) {
        /* Ctrl-C also ends a `tee` that reads our messages, and the recording must still get its name. */
        sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
        status = conclude(account_for(run, &recorder, &err), &err);
        signal(SIGPIPE, on_broken_pipe);
        rc = recorder.output->finish(recorder.output, &err);
    }
    recorder_close(&recorder);
    const struct error *early_end = &recorder.facts.early_end;
    if (early_end->code)
        say("the recording ended early: %s", ERROR_SENTENCE(early_end));
    return conclude(rc, &err) || early_end->code ? EXIT_FAILURE : status;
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
