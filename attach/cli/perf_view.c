#include "attach/cli/perf_view.h"

#include <errno.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/cli/console.h"
#include "attach/cli/empty_selection.h"
#include "attach/cli/recording_quality.h"
#include "attach/cli/recording_run.h"
#include "attach/perf/program.h"
#include "attach/query/sample_counts.h"
#include "attach/views/stock_perf/jitdump.h"
#include "attach/views/stock_perf/report_copy.h"

/* Frees options, which say what to read. copy becomes descriptor 3. Returns perf's status. */
static int run_perf(const struct arguments *arguments, char **options, int copy, struct error *err)
{
    char **words = NULL;
    add_words(&words, "perf", arguments->command->name, "--max-stack=8192", NULL);
    for (size_t i = 0; i < arrlenu(options); i++)
        add_words(&words, options[i], NULL);
    add_word_list(&words, arguments->rest);
    pid_t pid = perf_start(words, &(struct subprocess_setup){ .fds[3] = copy, .dies_with_us = true }, err);
    free_strings(words);
    free_strings(options);
    return pid < 0 ? pid : subprocess_wait(pid);
}

/* Only the files of --jitdump have lines. They hold compiled methods whole, under their plain names. */
static bool wants_jitdump(const struct arguments *arguments, const struct recording *recording)
{
    for (char **option = arguments->rest; *option; option++)
        if ((strstr(*option, "srcline") || strstr(*option, "srcfile")) && jitdump_exists(recording))
            return true;
    return false;
}

/* One of recording and segments is NULL. */
static int write_copy(const struct arguments *arguments, struct recording *recording,
                      struct segment_reader *segments, struct stand_ins *stand_ins, int fd, struct error *err)
{
    struct report_copy_counts counts;
    bool uses_jitdump = wants_jitdump(arguments, recording ? recording : &segments->whole);
    if (uses_jitdump && arguments->values[OPTION_SIGNATURES])
        return fail(err, -EINVAL,
                    "perf takes Java lines from the files of --jitdump, which have no signatures",
                    "leave out --signatures, or use `perf-java summary --signatures --lines`");
    struct report_copy *copy =
        report_copy_begin(stand_ins, !uses_jitdump && !arguments->values[OPTION_NO_INLINE], fd);
    int rc = recording ? report_copy_add(copy, recording, err)
                       : segment_reader_each(segments, report_copy_add, copy, err);
    rc = report_copy_finish(copy, rc, &counts, err);
    if (rc == 0 && recording)
        quality_warn_of_nameless(recording);
    char doubt[TEXT_SIZE];
    if (rc == 0 && *doubt_in_words(counts.doubt, doubt))
        say("%s", doubt);
    if (counts.left_out)
        say("%zu segments were recorded with other --stacks than the first, and are left out; choose them "
            "with "
            "--from",
            counts.left_out);
    return rc == 0 && segments && counts.samples == 0 ? empty_selection_explain_segments(segments, false, err)
                                                      : rc;
}

static int view_copy(const struct arguments *arguments, struct recording *recording,
                     struct segment_reader *segments, struct error *err)
{
    struct stand_ins stand_ins;
    if (recording)
        sample_counts_take(recording, 0);
    catch_interrupts(); /* Ctrl-C is for perf; we still have files to remove */
    int rc = stand_ins_begin(&stand_ins, strcmp(arguments->command->name, "script") == 0, segments, err);
    FILE *copy = rc == 0 ? tmpfile() : NULL;
    if (rc == 0)
        rc = copy ? write_copy(arguments, recording, segments, &stand_ins, fileno(copy), err)
                  : fail_errno(err, "create a temporary file in /tmp");
    if (rc == 0) {
        /* perf would ask addr2line about each address, and add native frames that no other view has. */
        char **options = NULL;
        add_words(&options, "-i", "/proc/self/fd/3", "--no-inline", NULL);
        if (stand_ins.kernel)
            add_words(&options, "--kallsyms", stand_ins.kernel->path, NULL);
        rc = run_perf(arguments, options, fileno(copy), err);
    }
    stand_ins_remove(&stand_ins);
    if (copy)
        fclose(copy);
    return rc;
}

static int view(const struct arguments *arguments, struct recording *recording, struct error *err)
{
    quality_warn_of_damage(recording);
    if (recording->perf.cut && recording->side.samples == 0)
        return fail(err, -ENODATA, TEXT("%s holds no samples", recording->path), "copy or record it again");
    if (arrlen(recording->histories) == 0)
        say("there is no code history in %s.java/, so Java names depend on /tmp/perf-PID.map",
            recording->path);
    if (arrlen(recording->histories) > 0 || recording->has_names || recording->perf.cut ||
        !selection_is_all(&recording->selection) || recording_proofs(recording)->has_misleading)
        return view_copy(arguments, recording, NULL, err);
    char **options = NULL;
    add_words(&options, "-i", recording->path, NULL);
    catch_interrupts();
    return run_perf(arguments, options, 0, err);
}

static int view_file(const struct arguments *arguments, const char *path,
                     const struct selection_options *selection, struct error *err)
{
    struct recording recording;
    int rc = recording_open(&recording, path, err);
    if (rc == 0 && (rc = selection_options_apply(selection, &recording, err)) == 0)
        rc = view(arguments, &recording, err);
    recording_close(&recording);
    return rc;
}

static int view_segments(const struct arguments *arguments, const char *path,
                         const struct selection_options *selection, struct error *err)
{
    struct segment_reader reader;
    int rc = segment_reader_open(&reader, path, say_text, err);
    if (rc == 0 && (rc = selection_options_apply_to_segments(selection, &reader, err)) == 0)
        rc = view_copy(arguments, NULL, &reader, err);
    segment_reader_close(&reader);
    return rc;
}

int perf_view_run(struct arguments *arguments)
{
    const char *path = arguments->values[OPTION_INPUT] ? arguments->values[OPTION_INPUT] : DEFAULT_RECORDING;
    struct error err;
    struct selection_options selection = selection_options_of(arguments, false);
    selection.takes_perf_events = true;
    int rc = (is_segment_directory(path) ? view_segments : view_file)(arguments, path, &selection, &err);
    selection_options_free(&selection);
    return rc < 0 ? conclude(rc, &err) : rc;
}
