#include "attach/cli/profile_input.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "attach/base/lines.h"
#include "attach/cli/console.h"
#include "attach/query/sink_pair.h"
#include "attach/views/folded.h"
#include "attach/views/profile_pools.h"
#include "attach/views/sample_folding.h"

static void forget_frames(void *folder)
{
    folder_free(folder);
}

static void end_folding(void *context, const struct recording *recording)
{
    struct folder *folder = context;
    folder_describe(folder, &recording->about);
    if (folder->without_history)
        say("warning: %s.java/ has no code history for %" PRIu64
            " samples; their names come from /tmp/perf-PID.map, and are wrong where "
            "the JVM has reused addresses",
            recording->path, folder->without_history);
    if (folder->unwalked)
        say("warning: %" PRIu64
            " samples of %s have a copy of the stack, from --call-graph dwarf, which cannot be walked "
            "after the fact, so they show no callers outside the kernel; record with `perf-java record`, or "
            "with `perf record -g`",
            folder->unwalked, recording->path);
}

static int read_file(struct folder *folder, const struct sample_sink *sink, const struct sample_input *input,
                     struct error *err)
{
    const char *base = input->arguments->values[OPTION_BASE],
               *path = folder->side == SIDE_BASE ? base : input->path;
    struct selection_options selection = input->selection;
    char first_recorded[TEXT_SIZE];
    if (folder->side == SIDE_BASE)
        selection.jvm = 0; /* another run has other pids */
    if (folder->side == SIDE_BASE && !selection.long_waits) {
        const char *list =
            input->arguments->values[OPTION_EVENT] ? input->arguments->values[OPTION_EVENT] : "cpu";
        selection.preferred_event = input->records
                                        ? text_format(first_recorded, "%.*s", (int)strcspn(list, ","), list)
                                        : folder->profile->abouts[SIDE_MAIN].event;
    }
    if (is_segment_directory(path))
        return sample_input_read(path, &selection, sink, err);
    FILE *file = lines_open(path, err);
    if (!file)
        return err->code;
    char magic[sizeof(PERF_MAGIC)] = "";
    (void)!pread(fileno(file), magic, sizeof(magic) - 1, 0);
    int rc;
    if (strcmp(magic, PERF_MAGIC) == 0)
        rc = sample_input_read(path, &selection, sink, err);
    else if (selection_options_need_recording(&selection) || folder->with_lines)
        rc = fail(
            err, -EINVAL,
            TEXT("%s is no recording, so it has no times, threads, events or lines to choose from", path),
            "give the recording, or leave out those options");
    else
        rc = folded_read(folder->profile, folder->side, base, selection.frames, file, path, err);
    fclose(file);
    return rc;
}

static int read_side(struct profile *profile, enum side side, struct sample_input *input,
                     const struct sample_sink *also)
{
    const char *const *values = input->arguments->values;
    struct folder folder = { profile, side, .with_lines = values[OPTION_LINES] };
    struct sink_pair pair = { { { NULL, folder_add, end_folding, &folder, forget_frames },
                                also ? *also : (struct sample_sink){ 0 } } };
    const struct sample_sink sink = sink_pair_sink(&pair);
    struct error err;
    bool records = side == SIDE_MAIN && input->records;
    int status =
        records ? sample_input_pass(input, &sink) : conclude(read_file(&folder, &sink, input, &err), &err);
    folder_free(&folder);
    if (status || profile->totals[side] > 0)
        return status;
    const char *what = records ? "the new recording" : side == SIDE_BASE ? values[OPTION_BASE] : input->path;
    if (input->selection.frames)
        return conclude(fail(&err, -ENODATA, TEXT("no stack of %s is in that selection", what),
                             "change --with or --without"),
                        &err);
    return conclude(
        fail(&err, -ENODATA, TEXT("%s holds no samples", what), "record for longer, or under load"), &err);
}

/* The base is to show the main side's event, so it comes second. But it may be the very perf.data that a new
 * recording displaces, and then -e tells the event. */
int profile_input_read(struct profile *profile, struct sample_input *input, const struct sample_sink *also)
{
    bool has_base = profile->is_comparison = input->arguments->values[OPTION_BASE];
    input->selection.takes_each_event = profile->keeps_samples;
    int status = has_base && input->records ? read_side(profile, SIDE_BASE, input, NULL) : 0;
    if (status || (status = read_side(profile, SIDE_MAIN, input, also)) ||
        (has_base && !input->records && (status = read_side(profile, SIDE_BASE, input, NULL))))
        return status;
    profile_merge_pools(profile);
    char *const *events = profile->events;
    const enum count_unit *units = profile->units;
    if (events[SIDE_MAIN] && events[SIDE_BASE] &&
        (units[SIDE_MAIN] != UNIT_SAMPLES || units[SIDE_BASE] != UNIT_SAMPLES) &&
        strcmp(events[SIDE_MAIN], events[SIDE_BASE]) != 0)
        say("warning: this compares %s with %s", events[SIDE_BASE], events[SIDE_MAIN]);
    return 0;
}
