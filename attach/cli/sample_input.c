#include "attach/cli/sample_input.h"

#include <errno.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/lines.h"
#include "attach/cli/console.h"
#include "attach/cli/empty_selection.h"
#include "attach/cli/recording_quality.h"
#include "attach/perf/other_formats.h"

struct sample_input sample_input_of(const struct arguments *arguments)
{
    const char *const *values = arguments->values;
    bool records = arrlen(arguments->operands) > 0 || arguments->rest[0] || values[OPTION_ALL];
    if (records && values[OPTION_INPUT])
        misuse(arguments, "give either -i FILE or something to record, not both");
    for (int option = 0; !records && option < OPTION_COUNT; option++)
        if (values[option] && TAKES(option) & TAKES_RECORDING & ~TAKES_SELECTION)
            misuse(arguments, "options for recording need a TARGET, or a command after --");
    return (struct sample_input){ arguments, values[OPTION_INPUT] ? values[OPTION_INPUT] : DEFAULT_RECORDING,
                                  records, selection_options_of(arguments, records) };
}

int sample_input_require_recording(const struct sample_input *input, const char *consequence,
                                   const char *remedy, struct error *err)
{
    if (input->records || is_segment_directory(input->path))
        return 0;
    FILE *file = lines_open(input->path, err);
    if (!file)
        return err->code;
    char magic[sizeof(PERF_MAGIC)] = "";
    (void)!pread(fileno(file), magic, sizeof(magic) - 1, 0);
    int rc = other_formats_refuse(fileno(file), input->path, err);
    fclose(file);
    if (rc < 0 || strcmp(magic, PERF_MAGIC) == 0)
        return rc;
    return fail(err, -EINVAL, TEXT("%s is no recording, so %s", input->path, consequence), remedy);
}

static int read_segments(const char *path, const struct selection_options *selection,
                         const struct sample_sink *sink, struct error *err)
{
    struct segment_reader reader;
    uint64_t count;
    int rc = segment_reader_open(&reader, path, say_text, err);
    if (rc == 0)
        rc = selection_options_apply_to_segments(selection, &reader, err);
    if (rc == 0 && (rc = segment_reader_pass(&reader, sink, &count, err)) == 0 && count == 0 &&
        !selection_options_choose_all(selection))
        rc = empty_selection_explain_segments(&reader, selection->is_of_base, err);
    segment_reader_close(&reader);
    return rc;
}

int sample_input_select(struct recording *recording, const struct selection_options *selection,
                        const struct sample_sink *sink, struct error *err)
{
    int rc = selection_options_apply(selection, recording, err);
    if (rc < 0)
        return rc;
    sink->begin(sink->context, recording);
    rc = samples_pass_to(recording, sink, err);
    sink->end(sink->context, recording);
    quality_warn_of_nameless(recording);
    return rc;
}

int sample_input_read(const char *path, const struct selection_options *selection,
                      const struct sample_sink *sink, struct error *err)
{
    if (is_segment_directory(path))
        return read_segments(path, selection, sink, err);
    struct recording recording;
    int rc = recording_open(&recording, path, err);
    if (rc == 0) {
        quality_warn_of_damage(&recording);
        rc = sample_input_select(&recording, selection, sink, err);
    }
    recording_close(&recording);
    return rc;
}

int sample_input_pass(struct sample_input *input, const struct sample_sink *sink)
{
    struct error err;
    input->run.sink = sink;
    input->run.selection = &input->selection;
    return input->records ? recording_run(&input->run, input->arguments, input->path)
                          : conclude(sample_input_read(input->path, &input->selection, sink, &err), &err);
}

int sample_input_report_empty(const struct sample_input *input)
{
    struct error err;
    return conclude(fail(&err, -ENODATA,
                         TEXT("%s holds no samples", input->records ? "the new recording" : input->path),
                         "record for longer, or under load"),
                    &err);
}

int sample_input_end(struct sample_input *input, int status)
{
    selection_options_free(&input->selection);
    fflush(stdout);
    return recording_run_end(&input->run, status);
}
