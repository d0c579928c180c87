#include "attach/cli/selection_options.h"

#include <errno.h>
#include <limits.h>

#include "agent/shared/escape.h"
#include "attach/base/collections.h"
#include "attach/cli/console.h"
#include "attach/cli/empty_selection.h"
#include "attach/query/frame_filter.h"
#include "attach/query/long_waits.h"

#define EVENT_NAME_MAX 48

struct moment selection_options_moment(const struct arguments *arguments, enum option_id option)
{
    struct moment moment = { 0 };
    const char *text = arguments->values[option];
    if (text && !moment_parse(text, &moment))
        misuse(arguments,
               "--%s takes a time after the start (2.5, 90s, 10m), before the end (-10m), of day (14:32:05), "
               "or in ISO 8601, not '%s'",
               option_name(option), text);
    return moment;
}

/* The terms of an event stand between two slashes, and may hold commas. */
static size_t first_event_size(const char *list)
{
    size_t size = 0;
    for (bool is_in_terms = false; list[size] && (is_in_terms || list[size] != ','); size++)
        is_in_terms ^= list[size] == '/';
    return size;
}

static void compile(const struct arguments *arguments, enum option_id option, const char *pattern,
                    regex_t *out)
{
    int rc = regcomp(out, pattern, REG_EXTENDED | REG_NOSUB);
    char problem[128];
    if (rc != 0 && regerror(rc, out, problem, sizeof(problem)))
        misuse(arguments,
               "--%s takes a regular expression as for grep -E, and '%s' is not valid (%s); put \\ before a "
               "special character to match it literally",
               option_name(option), pattern, problem);
    if (strstr(pattern, "\\d"))
        misuse(arguments, "--%s takes a regular expression as for grep -E, which has no \\d; write [0-9]",
               option_name(option));
}

static bool is_frame_pattern(const struct given_option *given)
{
    return given->id == OPTION_WITH || given->id == OPTION_WITHOUT;
}

static struct frame_filter *frame_filter_of(const struct arguments *arguments)
{
    if (!arguments->values[OPTION_WITH] && !arguments->values[OPTION_WITHOUT])
        return NULL;
    struct frame_filter *filter = must_calloc(1, sizeof(*filter));
    for (size_t i = 0; i < arrlenu(arguments->given); i++) {
        const struct given_option *given = &arguments->given[i];
        if (!is_frame_pattern(given))
            continue;
        if (filter->count == FRAME_PATTERNS_MAX)
            misuse(arguments, "give --with and --without at most %d times; join patterns with |",
                   FRAME_PATTERNS_MAX);
        filter->required |= (uint32_t)(given->id == OPTION_WITH) << filter->count;
        compile(arguments, given->id, given->value, &filter->patterns[filter->count++]);
    }
    return filter;
}

/* The first of wall and lock that a list of events has, or NULL. */
static const char *event_of_waits_in(const char *list)
{
    for (size_t size; *list; list += size + (list[size] == ',')) {
        enum event_type type = event_type_named(TEXT("%.*s", (int)(size = first_event_size(list)), list));
        if (type == EVENT_WALL || type == EVENT_LOCK)
            return event_type_name(type);
    }
    return NULL;
}

static void take_longer_than(struct selection_options *options, const struct arguments *arguments,
                             bool is_recording)
{
    const char *text = arguments->values[OPTION_LONGER_THAN], *events = arguments->values[OPTION_EVENT];
    struct moment length;
    if (!moment_parse(text, &length) || length.kind != AFTER_START || length.nanoseconds == 0)
        misuse(arguments, "--longer-than takes a time above 0, such as 500us, 20ms or 2s, not '%s'", text);
    options->preferred_event = event_of_waits_in(events ? events : is_recording ? "cpu" : "wall");
    if (!options->preferred_event)
        misuse(arguments,
               "--longer-than chooses among waits, which only wall and lock have; give -e wall or -e lock");
    options->long_waits = must_calloc(1, sizeof(*options->long_waits));
    options->long_waits->least = length.nanoseconds;
}

struct selection_options selection_options_of(const struct arguments *arguments, bool is_recording)
{
    const char *pattern = arguments->values[OPTION_THREAD];
    struct selection_options options = { selection_options_moment(arguments, OPTION_FROM),
                                         selection_options_moment(arguments, OPTION_TO),
                                         .jvm = (pid_t)argument_size(arguments, OPTION_JVM, 0, 1, INT_MAX),
                                         .event = is_recording ? NULL : arguments->values[OPTION_EVENT] };
    if (options.event && options.event[first_event_size(options.event)])
        misuse(arguments,
               "a view shows one event of a recording, and '%s' is a list; give one, as in -e %.*s, or write "
               "the page, which holds them all",
               options.event, (int)first_event_size(options.event), options.event);
    if (pattern)
        compile(arguments, OPTION_THREAD, pattern, options.thread = must_calloc(1, sizeof(*options.thread)));
    options.frames = frame_filter_of(arguments);
    options.with_signatures = arguments->values[OPTION_SIGNATURES];
    if (arguments->values[OPTION_LONGER_THAN])
        take_longer_than(&options, arguments, is_recording);
    return options;
}

void selection_options_free(struct selection_options *options)
{
    if (options->thread)
        regfree(options->thread);
    free(options->thread);
    frame_filter_free(options->frames);
    long_waits_free(options->long_waits);
}

bool selection_options_need_recording(const struct selection_options *options)
{
    return options->from.kind || options->to.kind || options->thread || options->jvm || options->event ||
           options->long_waits;
}

bool selection_options_choose_all(const struct selection_options *options)
{
    return !selection_options_need_recording(options) && !options->frames;
}

bool selection_options_take_all(const struct selection_options *options, const struct recording *recording)
{
    const struct perf_event *events = recording->perf.header.events;
    return selection_options_choose_all(options) && !options->with_signatures && arrlen(events) == 1 &&
           !(options->takes_each_event && event_type_of(&events->attr) == EVENT_WALL);
}

static void add_words_for(char out[TEXT_SIZE], const char *words, const char *value)
{
    text_format(out, "%s", TEXT("%s%s%s %s", out, *out ? ", " : "", words, value));
}

const char *selection_options_in_words(const struct arguments *arguments, char out[TEXT_SIZE])
{
    static const struct {
        enum option_id option;
        const char *words;
    } parts[] = { { OPTION_FROM, "from" },
                  { OPTION_TO, "to" },
                  { OPTION_BASE_FROM, "the base from" },
                  { OPTION_BASE_TO, "the base to" },
                  { OPTION_THREAD, "threads matching" },
                  { OPTION_JVM, "JVM" },
                  { OPTION_LONGER_THAN, "waits of at least" } };
    *out = '\0';
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (arguments->values[parts[i].option])
            add_words_for(out, parts[i].words, arguments->values[parts[i].option]);
    for (size_t i = 0; i < arrlenu(arguments->given); i++)
        if (is_frame_pattern(&arguments->given[i]))
            add_words_for(out, option_name(arguments->given[i].id), arguments->given[i].value);
    return out;
}

static int check_for_samples(struct recording *recording, bool is_of_base, struct error *err)
{
    struct samples *samples = samples_open(recording);
    int rc = recording->selection.frames ? samples_name(samples, err) : 0;
    const struct sample *sample = rc == 0 ? samples_next(samples) : NULL;
    while (sample && recording->selection.has_each_event && !recording->selection.is_any_event_enough &&
           !sample->is_main_event)
        sample = samples_next(samples);
    samples_close(samples);
    /* The view's own pass lists these again. */
    free_strings(recording->nameless);
    recording->nameless = NULL;
    return rc < 0 || sample ? rc : empty_selection_explain(recording, is_of_base, err);
}

/* The recording's main event is chosen. */
static int check_for_lengths(const struct recording *recording, bool has_lengths, struct error *err)
{
    if (recording->about.unit != UNIT_MILLISECONDS)
        return fail(err, -ENODATA,
                    TEXT("--longer-than chooses among waits, and %s has no event wall", recording->path),
                    "record with -e wall, or give -e lock for a recording of lock");
    if (!has_lengths)
        return fail(err, -ENODATA,
                    TEXT("%s is from an earlier release, which did not store how long each wait was",
                         recording->path),
                    "record again, or leave out --longer-than");
    return 0;
}

/* Without the range, which a recording and a directory each resolve in their own way. */
static struct selection selection_of(const struct selection_options *options)
{
    return (struct selection){ .thread = options->thread,
                               .jvm = options->jvm,
                               .frames = options->frames,
                               .long_waits = options->long_waits,
                               .has_each_event = options->takes_each_event,
                               .is_any_event_enough = options->is_any_event_enough,
                               .with_signatures = options->with_signatures };
}

static void tell_of_others(const struct selection_options *options, const struct recording *recording,
                           const char *others)
{
    char name[EVENT_NAME_MAX + 1];
    if (!*others || options->takes_each_event || options->is_of_base)
        return;
    escape_name(name, EVENT_NAME_MAX, recording->about.event, strlen(recording->about.event), ESCAPE_TEXT);
    say("%s holds several events; this shows %s, and -e chooses another: %s", recording->path, name, others);
}

int selection_options_apply(const struct selection_options *options, struct recording *recording,
                            struct error *err)
{
    struct selection *selection = &recording->selection;
    *selection = selection_of(options);
    selection->is_event_named = options->event;
    if ((options->from.kind && !moment_resolve(&options->from, &recording->about, &selection->from)) ||
        (options->to.kind && !moment_resolve(&options->to, &recording->about, &selection->to)))
        return fail(err, -ENODATA, TEXT("%s does not tell the time of day", recording->path),
                    "give seconds after its start, or with a minus before its end");
    bool takes_one = options->event || options->long_waits || !options->takes_perf_events ||
                     recorded_events_include_own(recording);
    bool has_event = !takes_one || recorded_events_choose(
                                       recording, options->event ? options->event : options->preferred_event);
    if (!has_event && !options->event)
        has_event = recorded_events_choose(recording, NULL);
    char others[TEXT_SIZE] = "";
    if (takes_one)
        recorded_events_others(recording, others);
    int rc = options->long_waits
                 ? check_for_lengths(recording, recorded_events_have_wait_fields(recording), err)
                 : 0;
    if (rc == 0 && options->long_waits)
        long_waits_find(options->long_waits, &recording->perf);
    if (rc == 0 && !selection_options_choose_all(options) && !(has_event && options->may_be_empty))
        rc = check_for_samples(recording, options->is_of_base, err);
    if (rc == 0)
        tell_of_others(options, recording, others);
    return rc;
}

static int find_long_waits_in_segments(struct segment_reader *reader, struct error *err)
{
    size_t with_lengths = segment_reader_find_long_waits(reader), selected = reader->end - reader->first;
    int rc = check_for_lengths(&reader->whole, with_lengths > 0, err);
    if (rc == 0 && with_lengths < selected)
        say("warning: %zu segments do not tell how long each wait was, and are left out",
            selected - with_lengths);
    return rc;
}

int selection_options_apply_to_segments(const struct selection_options *options,
                                        struct segment_reader *reader, struct error *err)
{
    struct selection selection = selection_of(options);
    selection.from = options->from.kind ? segment_reader_resolve(reader, &options->from) : 0;
    selection.to = options->to.kind ? segment_reader_resolve(reader, &options->to) : 0;
    if (!segment_reader_select(reader, &selection,
                               options->event ? options->event : options->preferred_event) &&
        !options->event)
        segment_reader_select(reader, &selection, NULL);
    int rc =
        options->long_waits && reader->first < reader->end ? find_long_waits_in_segments(reader, err) : 0;
    if (rc == 0)
        tell_of_others(options, &reader->whole, reader->other_events);
    return rc;
}
