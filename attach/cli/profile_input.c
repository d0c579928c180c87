#include "attach/cli/profile_input.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/lines.h"
#include "attach/cli/console.h"
#include "attach/hotspot/settings.h"
#include "attach/perf/other_formats.h"
#include "attach/query/sink_pair.h"
#include "attach/views/folded.h"
#include "attach/views/profile_comparison.h"
#include "attach/views/profile_jvms.h"
#include "attach/views/profile_pools.h"
#include "attach/views/sample_folding.h"

static void forget_frames(void *folder)
{
    folder_free(folder);
}

static void end_folding(void *context, const struct recording *recording)
{
    struct folder *folder = context;
    folder_describe(folder, recording);
    folder->profile->has_signatures[folder->side] = !recording->lacks_signatures;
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

/* One side on its way into the profile. It must stay where it is, since its members point to each other. */
struct side_input {
    const char *path;
    struct selection_options selection; /* a copy, which owns nothing */
    char first_recorded[TEXT_SIZE];
    struct folder folder;
    struct sink_pair pair;
    struct sample_sink sink;
};

static bool has_base_range(const struct arguments *arguments)
{
    return arguments->values[OPTION_BASE_FROM] || arguments->values[OPTION_BASE_TO];
}

bool profile_input_has_base(const struct arguments *arguments)
{
    return arguments->values[OPTION_BASE] || has_base_range(arguments);
}

const char *profile_input_base_path(const struct sample_input *input)
{
    const char *other = input->arguments->values[OPTION_BASE];
    return other ? other : has_base_range(input->arguments) ? input->path : NULL;
}

static void init_side(struct side_input *side, struct profile *profile, enum side which,
                      const struct sample_input *input, const struct sample_sink *also)
{
    *side = (struct side_input){
        which == SIDE_BASE ? profile_input_base_path(input) : input->path,
        input->selection,
        .folder = { profile, which, .with_lines = input->arguments->values[OPTION_LINES] },
        .pair = { { { folder_begin, folder_add, end_folding, &side->folder, forget_frames,
                      .take_segment = folder_take_segment, .asks_for_frames = profile->keeps_samples },
                    also ? *also : (struct sample_sink){ 0 } } },
    };
    side->sink = sink_pair_sink(&side->pair);
}

static void select_base(struct side_input *base, const struct sample_input *input)
{
    const struct arguments *arguments = input->arguments;
    const char *events = arguments->values[OPTION_EVENT] ? arguments->values[OPTION_EVENT] : "cpu";
    base->selection.is_of_base = true;
    if (has_base_range(arguments)) {
        base->selection.from = selection_options_moment(arguments, OPTION_BASE_FROM);
        base->selection.to = selection_options_moment(arguments, OPTION_BASE_TO);
    }
    if (arguments->values[OPTION_BASE])
        base->selection.jvm = 0; /* another run has other pids; see choose_jvm */
    if (input->records && !base->selection.long_waits)
        base->selection.preferred_event =
            text_format(base->first_recorded, "%.*s", (int)strcspn(events, ","), events);
}

static enum basis basis_of(const struct sample_input *input)
{
    const struct arguments *arguments = input->arguments;
    const char *per = arguments->values[OPTION_PER], *other = arguments->values[OPTION_BASE];
    bool is_within_one_run = !other || (!input->records && strcmp(other, input->path) == 0);
    if (!per)
        return has_base_range(arguments) && is_within_one_run ? BASIS_SECOND : BASIS_AUTO;
    if (!profile_input_has_base(arguments))
        misuse(arguments, "--per says how to compare; give --base, --base-from or --base-to too");
    if (strcmp(per, "run") != 0 && strcmp(per, "second") != 0)
        misuse(arguments, "--per takes run, for a fixed job, or second, for a program that goes on; not '%s'",
               per);
    return strcmp(per, "run") == 0 ? BASIS_RUN : BASIS_SECOND;
}

/* --jvm also chooses among the JVMs of another base, by the main class. Before a recording, the JVM runs. */
static void choose_jvm(struct profile *profile, const struct sample_input *input)
{
    const struct about_jvm *jvms = profile->abouts[SIDE_MAIN].jvms;
    struct about_jvm *chosen = &profile->chosen_jvm;
    chosen->pid = input->selection.jvm;
    for (size_t i = 0; !chosen->main && i < arrlenu(jvms); i++)
        if (jvms[i].pid == chosen->pid)
            chosen->main = must_format("%s", jvms[i].main);
    if (chosen->pid && input->records) {
        struct jvm jvm;
        struct error ignored;
        if (jvm_peek(&jvm, chosen->pid, &ignored) == 0)
            chosen->main = jvm_main(&jvm);
        jvm_close(&jvm);
    }
}

/* A folded file does not say what it counts, but -e can. */
static void name_event(struct profile *profile, enum side side, const char *event)
{
    enum event_type type = event_type_named(event);
    bool is_clock = type == EVENT_KERNEL || about_is_event_named(event, "cpu");
    profile->events[side] = printable(event);
    profile->units[side] = profile->abouts[side].unit = is_clock                  ? UNIT_SAMPLES
                                                        : type < EVENT_TYPE_COUNT ? event_type_unit(type)
                                                                                  : UNIT_EVENTS;
}

static int read_folded(const struct side_input *side, bool has_base, FILE *file, struct error *err)
{
    const struct folder *folder = &side->folder;
    struct selection_options selection = side->selection;
    selection.event = NULL;
    if (other_formats_refuse(fileno(file), side->path, err) < 0)
        return err->code;
    if (selection_options_need_recording(&selection) || folder->with_lines)
        return fail(
            err, -EINVAL,
            TEXT("%s is no recording, so it has no times, threads or lines to choose from", side->path),
            "give the recording, or leave out those options");
    if (folder->profile->basis == BASIS_SECOND)
        return fail(err, -EINVAL, TEXT("%s is no recording, so it has no length to compare by", side->path),
                    "give the recording, or leave out --per, --base-from and --base-to");
    if (side->selection.event)
        name_event(folder->profile, folder->side, side->selection.event);
    int rc = folded_read(folder->profile, folder->side, has_base, selection.frames, file, side->path, err);
    if (rc == 0 && selection.with_signatures && !folder->profile->has_signatures[folder->side])
        say("warning: the folded stacks in %s have no signatures, so their overloads stay together",
            side->path);
    return rc;
}

static int read_file(const struct side_input *side, bool has_base, struct error *err)
{
    if (is_segment_directory(side->path))
        return sample_input_read(side->path, &side->selection, &side->sink, err);
    FILE *file = lines_open(side->path, err);
    if (!file)
        return err->code;
    char magic[sizeof(PERF_MAGIC)] = "";
    (void)!pread(fileno(file), magic, sizeof(magic) - 1, 0);
    int rc = strcmp(magic, PERF_MAGIC) == 0
                 ? sample_input_read(side->path, &side->selection, &side->sink, err)
                 : read_folded(side, has_base, file, err);
    fclose(file);
    return rc;
}

static int check_for_samples(const struct side_input *side, const char *what, struct error *err)
{
    const struct profile *profile = side->folder.profile;
    if (profile->totals[side->folder.side] > 0)
        return 0;
    if (side->selection.frames)
        return fail(err, -ENODATA, TEXT("no stack of %s is in that selection", what),
                    "change --with or --without");
    if (profile->chosen_jvm.main && side->folder.side == SIDE_BASE)
        return fail(err, -ENODATA,
                    TEXT("%s holds no samples of a JVM that runs %s", what, profile->chosen_jvm.main),
                    "leave out --jvm");
    return fail(err, -ENODATA, TEXT("%s holds no samples", what), "record for longer, or under load");
}

static int read_side(const struct side_input *side, bool has_base)
{
    struct error err;
    int rc = read_file(side, has_base, &err);
    return conclude(rc < 0 ? rc : check_for_samples(side, side->path, &err), &err);
}

/* The base is to show the main side's event, so it comes second. */
static int read_sides(const struct sample_input *input, const struct side_input *main,
                      struct side_input *base)
{
    struct profile *profile = main->folder.profile;
    int status = read_side(main, base->path);
    if (status || !base->path)
        return status;
    if (!base->selection.long_waits)
        base->selection.preferred_event = profile->abouts[SIDE_MAIN].event;
    if (input->arguments->values[OPTION_BASE])
        choose_jvm(profile, input);
    return read_side(base, true);
}

/* Another base comes first, since it may be the very perf.data that the new recording displaces. */
static int record_sides(struct sample_input *input, const struct side_input *main,
                        const struct side_input *base)
{
    struct error err;
    int status = 0;
    if (input->arguments->values[OPTION_BASE]) {
        choose_jvm(main->folder.profile, input);
        status = read_side(base, true);
    } else if (base->path) {
        input->run.base_sink = &base->sink;
        input->run.base_selection = &base->selection;
    }
    if (status || (status = sample_input_pass(input, &main->sink)))
        return status;
    return conclude(check_for_samples(main, "the new recording", &err), &err);
}

/* No Java method of one side would be found in the other. */
static int refuse_one_sided_signatures(const struct side_input *main, const struct side_input *base)
{
    const bool *has = main->folder.profile->has_signatures;
    struct error err;
    if (!base->path || !main->selection.with_signatures || has[SIDE_MAIN] == has[SIDE_BASE])
        return 0;
    return conclude(
        fail(&err, -ENODATA,
             TEXT("%s lacks the signatures that the other side has", (has[SIDE_MAIN] ? base : main)->path),
             "leave out --signatures, or record it again"),
        &err);
}

/* Without -e, a folded file is taken to be of the other side's event. */
static void lend_grain(struct profile *profile)
{
    for (enum side side = SIDE_MAIN; side <= SIDE_BASE; side++)
        if (!profile->events[side])
            profile->extents[side].grain = profile->extents[side == SIDE_MAIN ? SIDE_BASE : SIDE_MAIN].grain;
}

static void note_unlike_sides(struct profile *profile)
{
    const struct extent *extents = profile->extents;
    if (!profile_sides_are_alike(profile))
        say("warning: this compares %s with %s", profile->events[SIDE_BASE], profile->events[SIDE_MAIN]);
    else if (profile->basis == BASIS_AUTO && profile_compare(profile).basis == BASIS_SECOND &&
             extents[SIDE_MAIN].ends_with_jvms != extents[SIDE_BASE].ends_with_jvms)
        about_add_caveat(
            &profile->abouts[extents[SIDE_MAIN].ends_with_jvms ? SIDE_BASE : SIDE_MAIN],
            "it ends before its JVMs do, unlike the other side, so the two are compared per second; "
            "a job that only takes longer does not show in that");
}

int profile_input_read(struct profile *profile, struct sample_input *input, const struct sample_sink *also)
{
    struct side_input main, base;
    profile->is_comparison = profile_input_has_base(input->arguments);
    profile->basis = basis_of(input);
    input->selection.takes_each_event = profile->keeps_samples;
    init_side(&main, profile, SIDE_MAIN, input, also);
    init_side(&base, profile, SIDE_BASE, input, NULL);
    select_base(&base, input);
    int status = input->records ? record_sides(input, &main, &base) : read_sides(input, &main, &base);
    folder_free(&main.folder);
    folder_free(&base.folder);
    if (status || (status = refuse_one_sided_signatures(&main, &base)))
        return status;
    profile_merge_pools(profile);
    if (base.path) {
        profile_align_jvms(profile);
        lend_grain(profile);
        note_unlike_sides(profile);
    }
    return 0;
}
