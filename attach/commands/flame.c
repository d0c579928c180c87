#include <errno.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/output_file.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/jfr_output.h"
#include "attach/cli/pprof_output.h"
#include "attach/cli/profile_input.h"
#include "attach/diagnosis/diagnosis.h"
#include "attach/query/sink_pair.h"
#include "attach/views/folded.h"
#include "attach/views/html.h"
#include "attach/views/profile_comparison.h"

static bool has_extension(const char *path, const char *extension)
{
    size_t size = strlen(path), wanted = strlen(extension);
    return size >= wanted && strcasecmp(path + size - wanted, extension) == 0;
}

static bool is_pprof(const char *path)
{
    return pprof_extension_size(path) > 0;
}

static bool is_jfr(const char *path)
{
    return has_extension(path, ".jfr");
}

static bool is_html(const char *path)
{
    return has_extension(path, ".html") || has_extension(path, ".htm");
}

/* Writes a page, or without origin folded stacks. */
static int write_output(const struct profile *profile, const struct page_origin *origin, const char *path,
                        const struct sample_input *input, struct error *err)
{
    struct output_file out;
    int rc = output_open(&out, path, 0666, err);
    if (rc < 0)
        return rc;
    FILE *file = fdopen(dup(out.file.fd), "w");
    if (!file)
        return output_finish(&out, -errno, err);
    if (origin)
        html_write(profile, origin, file);
    else
        folded_write(profile, input->arguments->values[OPTION_MARKS], file);
    bool failed = ferror(file);
    return output_finish(&out, fclose(file) != 0 || failed ? -errno : 0, err);
}

static void describe_counts(const struct profile *profile)
{
    char doubt[TEXT_SIZE], change[TEXT_SIZE];
    doubt_in_words(profile->doubts[SIDE_MAIN], doubt);
    if (profile->events[SIDE_MAIN])
        say("the counts are %ss of %s%s%s", count_unit_name(profile->units[SIDE_MAIN]),
            profile->events[SIDE_MAIN], *doubt ? "; " : "", doubt);
    if (*doubt_in_words(profile->doubts[SIDE_BASE], doubt))
        say("of the base, %s", doubt);
    if (profile->totals[SIDE_BASE] > 0)
        say("total: %s; in the file, the base is scaled to the new total",
            profile_change_in_words(profile, change));
}

static int export_folded(struct sample_input *input, const char *output)
{
    struct profile profile;
    struct error err;
    profile_init(&profile);
    int status = profile_input_read(&profile, input, NULL);
    if (status == 0) {
        describe_counts(&profile); /* folded stacks have no place for this */
        profile_sort(&profile);
        status = conclude(write_output(&profile, NULL, output, input, &err), &err);
    }
    profile_free(&profile);
    return status;
}

static int draw(struct sample_input *input, const char *output)
{
    char selection[TEXT_SIZE];
    const char *base = profile_input_base_path(input);
    struct page_origin origin = { { input->path, base ? base : input->path },
                                  selection_options_in_words(input->arguments, selection) };
    struct diagnosis *diagnosis = base ? NULL : diagnosis_create();
    struct sink_pair pair = { { page_timeline_sink(&origin.timeline),
                                diagnosis ? diagnosis_sink(diagnosis) : (struct sample_sink){ 0 } } };
    const struct sample_sink sink = sink_pair_sink(&pair);
    struct profile profile;
    struct thread_pools pools = { 0 };
    struct error err;
    profile_init(&profile);
    profile.keeps_samples = true;
    profile.pools = &pools;
    int status = profile_input_read(&profile, input, &sink);
    /* Without pauses and gauges, as in a folded file or an older recording, there is too little to judge. */
    if (status == 0 && diagnosis && profile.abouts[SIDE_MAIN].has_timeline)
        origin.verdicts = diagnosis_conclude(diagnosis);
    if (status == 0)
        status = conclude(write_output(&profile, &origin, output, input, &err), &err);
    profile_free(&profile);
    thread_pools_free(&pools);
    page_timeline_free(&origin.timeline);
    diagnosis_free(diagnosis);
    return status;
}

static void check_output(const struct arguments *arguments, const char *output)
{
    bool is_folded =
        has_extension(output, ".folded") || has_extension(output, ".collapsed") || strcmp(output, "-") == 0;
    if (!is_html(output) && !is_folded && !is_pprof(output) && !is_jfr(output))
        misuse(arguments,
               "name the output .html for a flame graph, .folded or - for folded stacks, .pb.gz for "
               "pprof, or .jfr for JFR, not '%s'",
               output);
    if (!is_folded && arguments->values[OPTION_MARKS])
        misuse(arguments, "--marks is for folded stacks; name the output .folded or -");
    if (!is_pprof(output) && arguments->values[OPTION_FOR_UPLOAD])
        misuse(arguments, "--for-upload writes pprof files; name the output .pb.gz");
    if (is_pprof(output) && profile_input_has_base(arguments))
        misuse(arguments, "a pprof file holds one profile; write each without --base, and compare them with "
                          "pprof's -diff_base");
    if (is_jfr(output) && profile_input_has_base(arguments))
        misuse(arguments,
               "a JFR file holds no comparison; write each side by itself, or name the output .html");
}

static int flame(struct arguments *arguments)
{
    const char *output = arguments->values[OPTION_OUTPUT] ? arguments->values[OPTION_OUTPUT] : "flame.html";
    check_output(arguments, output);
    struct sample_input input = sample_input_of(arguments);
    if (arguments->values[OPTION_FOR_UPLOAD])
        return sample_input_end(&input, pprof_output_uploads(&input, output));
    int status = is_pprof(output)  ? pprof_output_one(&input, output)
                 : is_jfr(output)  ? jfr_output_write(&input, output)
                 : is_html(output) ? draw(&input, output)
                                   : export_folded(&input, output);
    if (status == 0 && strcmp(output, "-") != 0)
        puts(output);
    return sample_input_end(&input, status);
}

const struct command flame_command = {
    .name = "flame",
    .run = flame,
    .summary = "Draw a flame graph, or write folded stacks, pprof or JFR",
    .usage = "[OPTION...] [-o FILE] [--base FILE] [-i FILE]\n"
             "[OPTION...] TARGET... [-- PERF_RECORD_OPTION...]\n"
             "[OPTION...] --all\n"
             "[OPTION...] -- COMMAND [ARG...]",
    .examples = "perf-java flame -d 30 1234    # records to perf.data, and writes flame.html\n"
                "perf-java flame -i perf.data -o app.folded\n"
                "perf-java flame --from 2 --to 4 --thread http -o spike.pb.gz\n"
                "perf-java flame -e cpu,wall,alloc -d 30 -o app.jfr 1234\n"
                "perf-java flame --base perf.data.old -i perf.data -o change.html",
    .options = TAKES_PROFILE | TAKES(OPTION_OUTPUT) | TAKES(OPTION_MARKS) | TAKES(OPTION_FOR_UPLOAD),
    .operands_max = TARGETS_MAX,
    .takes_rest = true,
};
