#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/lines.h"
#include "attach/base/output_file.h"
#include "attach/cli/commands.h"
#include "attach/cli/console.h"
#include "attach/cli/recording_quality.h"
#include "attach/cli/recording_run.h"
#include "attach/views/folded.h"
#include "attach/views/html.h"
#include "attach/views/sample_folding.h"

static void end_folding(struct folder *folder, const char *path)
{
    if (folder->without_history)
        say("warning: %s.java/ has no code history for %" PRIu64
            " samples; their names come from /tmp/perf-PID.map, and are wrong where "
            "the JVM has reused addresses",
            path, folder->without_history);
    if (folder->unwalked)
        say("warning: %" PRIu64
            " samples of %s have a copy of the stack, from --call-graph dwarf, which cannot be walked "
            "after the fact, so they show no callers outside the kernel; record with `perf-java record`, or "
            "with `perf record -g`",
            folder->unwalked, path);
    if (folder->other_events)
        say("%s holds several events; showing the first that has samples, and leaving out %" PRIu64
            " of others",
            path, folder->other_events);
    folder_free(folder);
}

static int read_recording(struct profile *profile, enum side side, const char *path, struct error *err)
{
    struct recording recording;
    struct folder folder = { profile, side };
    int rc = recording_open(&recording, path, err);
    if (rc == 0) {
        quality_warn_of_damage(&recording);
        folder_label(&folder, &recording);
        rc = samples_pass_named(&recording, folder_add, &folder, err);
        quality_warn_of_nameless(&recording);
    }
    end_folding(&folder, path);
    recording_close(&recording);
    return rc;
}

static int require_samples(const struct profile *profile, enum side side, const char *what, struct error *err)
{
    return profile->totals[side] > 0
               ? 0
               : fail(err, -ENODATA, TEXT("%s holds no samples", what), "record for longer, or under load");
}

static int read_file(struct profile *profile, enum side side, bool compares, const char *path,
                     struct error *err)
{
    FILE *file = lines_open(path, err);
    if (!file)
        return err->code;
    char magic[sizeof(PERF_MAGIC)] = "";
    (void)!pread(fileno(file), magic, sizeof(magic) - 1, 0);
    int rc = strcmp(magic, PERF_MAGIC) == 0 ? read_recording(profile, side, path, err)
                                            : folded_read(profile, side, compares, file, path, err);
    fclose(file);
    return rc < 0 ? rc : require_samples(profile, side, path, err);
}

static void label(void *folder, const struct recording *recording)
{
    folder_label(folder, recording);
}

/* Returns an exit status. */
static int record(struct profile *profile, struct recording_run *run, const struct arguments *arguments)
{
    struct error err;
    struct folder folder = { profile, SIDE_MAIN };
    *run = (struct recording_run){ .begin = label, .take = folder_add, .context = &folder };
    int status = recording_run(run, arguments, DEFAULT_RECORDING);
    end_folding(&folder, DEFAULT_RECORDING);
    return status ? status : conclude(require_samples(profile, SIDE_MAIN, "the new recording", &err), &err);
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool is_html(const char *path)
{
    return has_extension(path, ".html") || has_extension(path, ".htm");
}

static int write_output(const struct profile *profile, const char *path, const char *title, bool with_marks,
                        struct error *err)
{
    struct output_file out;
    int rc = output_open(&out, path, 0666, err);
    if (rc < 0)
        return rc;
    FILE *file = fdopen(dup(out.file.fd), "w");
    if (!file)
        return output_finish(&out, -errno, err);
    char *shown = printable(title);
    if (is_html(path))
        html_write(profile, shown, file);
    else
        folded_write(profile, with_marks, file);
    free(shown);
    bool failed = ferror(file);
    return output_finish(&out, fclose(file) != 0 || failed ? -errno : 0, err);
}

/* A page says this itself, and folded stacks have no place for it. */
static void say_what_is_counted(const struct profile *profile, const char *output)
{
    char *const *events = profile->events;
    const enum count_unit *units = profile->units;
    if (events[SIDE_MAIN] && !is_html(output))
        say("the counts are %ss of %s", count_unit_name(units[SIDE_MAIN]), events[SIDE_MAIN]);
    if (events[SIDE_MAIN] && events[SIDE_BASE] &&
        (units[SIDE_MAIN] != UNIT_SAMPLES || units[SIDE_BASE] != UNIT_SAMPLES) &&
        strcmp(events[SIDE_MAIN], events[SIDE_BASE]) != 0)
        say("warning: this compares %s with %s", events[SIDE_BASE], events[SIDE_MAIN]);
}

static int draw(struct profile *profile, const char *input, const char *output, bool with_marks,
                struct error *err)
{
    profile_sort(profile);
    say_what_is_counted(profile, output);
    int rc = write_output(profile, output, basename(input), with_marks, err);
    if (rc == 0 && strcmp(output, "-") != 0)
        puts(output);
    return rc;
}

static void check_arguments(const struct arguments *arguments, bool records, const char *output)
{
    if (!is_html(output) && !has_extension(output, ".folded") && !has_extension(output, ".collapsed") &&
        strcmp(output, "-") != 0)
        misuse(arguments,
               "name the output .html for a flame graph, or .folded or - for folded stacks, not '%s'",
               output);
    if (is_html(output) && arguments->values[OPTION_MARKS])
        misuse(arguments, "--marks is for folded stacks; name the output .folded or -");
    if (records && arguments->values[OPTION_INPUT])
        misuse(arguments, "give either -i FILE or something to record, not both");
    for (int option = 0; !records && option < OPTION_COUNT; option++)
        if (arguments->values[option] && TAKES(option) & TAKES_RECORDING)
            misuse(arguments, "options for recording need a TARGET, or a command after --");
}

static int flame(struct arguments *arguments)
{
    const char *const *values = arguments->values;
    const char *output = values[OPTION_OUTPUT] ? values[OPTION_OUTPUT] : "flame.html";
    const char *input = values[OPTION_INPUT] ? values[OPTION_INPUT] : DEFAULT_RECORDING;
    bool records = arrlen(arguments->operands) > 0 || arguments->rest[0];
    check_arguments(arguments, records, output);

    /* The base comes first: it may be the very perf.data that a new recording displaces. */
    struct profile profile;
    struct error err;
    struct recording_run run = { 0 };
    profile_init(&profile);
    int status = conclude(
        values[OPTION_BASE] ? read_file(&profile, SIDE_BASE, true, values[OPTION_BASE], &err) : 0, &err);
    if (status == 0)
        status = records ? record(&profile, &run, arguments)
                         : conclude(read_file(&profile, SIDE_MAIN, values[OPTION_BASE], input, &err), &err);
    if (status == 0)
        status = conclude(draw(&profile, input, output, values[OPTION_MARKS], &err), &err);
    profile_free(&profile);
    fflush(stdout);
    return recording_run_end(&run, status);
}

const struct command flame_command = {
    .name = "flame",
    .run = flame,
    .summary = "Draw a flame graph (.html) or write folded stacks (.folded)",
    .usage = "[-o FILE] [--base FILE] [-i FILE]\n[OPTION...] TARGET [-- PERF_RECORD_OPTION...]\n[OPTION...] "
             "-- COMMAND [ARG...]",
    .examples = "perf-java flame -d 30 1234    # records to perf.data, and writes flame.html\n"
                "perf-java flame -i perf.data -o app.folded\n"
                "perf-java flame --base perf.data.old -i perf.data -o change.html",
    .options = TAKES_RECORDING | TAKES(OPTION_INPUT) | TAKES(OPTION_BASE) | TAKES(OPTION_OUTPUT) |
               TAKES(OPTION_MARKS),
    .operands_max = 1,
    .takes_rest = true,
};
