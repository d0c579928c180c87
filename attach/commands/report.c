#include <errno.h>
#include <signal.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/recording_quality.h"
#include "attach/cli/recording_run.h"
#include "attach/export/map_installer.h"
#include "attach/export/report_copy.h"
#include "attach/perf/program.h"
#include "attach/recording/sample_counts.h"

/* Returns perf's status. */
static int run_perf(const struct arguments *arguments, const char *path, int copy, struct error *err)
{
    char **words = NULL;
    add_words(&words, "perf", "report", "-i", copy ? "/proc/self/fd/3" : path, "--max-stack=8192", NULL);
    add_word_list(&words, arguments->rest);
    catch_interrupts(); /* Ctrl-C is for perf; we still have maps to put back */
    pid_t pid = perf_start(words, &(struct subprocess_setup){ .fds[3] = copy, .dies_with_us = true }, err);
    free_strings(words);
    return pid < 0 ? pid : subprocess_wait(pid);
}

static int report_with_names(const struct arguments *arguments, struct recording *recording,
                             struct error *err)
{
    FILE *copy = tmpfile();
    if (!copy)
        return fail_errno(err, "create a temporary file in /tmp");
    char **set_aside = NULL;
    sample_counts_take(recording, 0);
    int rc = report_copy_write(recording, !arguments->values[OPTION_NO_INLINE], fileno(copy), err);
    if (rc == 0)
        rc = map_installer_install(recording, &set_aside, err);
    if (rc > 0)
        say("%s", ERROR_SENTENCE(err));
    if (rc >= 0)
        rc = run_perf(arguments, recording->path, fileno(copy), err);
    map_installer_restore(set_aside);
    fclose(copy);
    return rc;
}

static int run(struct arguments *arguments)
{
    const char *path = arguments->values[OPTION_INPUT] ? arguments->values[OPTION_INPUT] : DEFAULT_RECORDING;
    struct recording recording;
    struct error err;
    int rc = recording_open(&recording, path, &err);
    if (rc == 0) {
        quality_warn_of_damage(&recording);
        if (arrlen(recording.histories) == 0)
            say("there is no code history in %s.java/, so Java names depend on /tmp/perf-PID.map", path);
        rc = arrlen(recording.histories) ? report_with_names(arguments, &recording, &err)
                                         : run_perf(arguments, path, 0, &err);
    }
    recording_close(&recording);
    return rc < 0 ? conclude(rc, &err) : rc;
}

const struct command report_command = {
    .name = "report",
    .run = run,
    .summary = "Run perf report, with the recording's names in place",
    .usage = "[-i FILE] [--no-inline] [-- PERF_REPORT_OPTION...]",
    .examples = "perf-java report\nperf-java report -i old.data -- --stdio --no-children -g none",
    .options = TAKES(OPTION_INPUT) | TAKES(OPTION_NO_INLINE),
    .takes_rest = true,
};
