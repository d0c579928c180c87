#include "attach/cli/selection_options.h"

#include <errno.h>
#include <limits.h>

#include "agent/shared/clock.h"
#include "agent/shared/escape.h"
#include "attach/base/collections.h"
#include "attach/cli/console.h"
#include "attach/query/samples.h"

#define LISTED_MAX 5
#define LISTED_NAME_MAX 48

/* The newest may have only just begun. */
#define EXPLAINING_SEGMENTS 2

static struct moment moment_of(const struct arguments *arguments, enum option_id option)
{
    struct moment moment = { 0 };
    const char *text = arguments->values[option];
    if (text && !moment_parse(text, &moment))
        misuse(arguments,
               "--%s takes a time after the start (2.5, 90s, 10m), before the end (-10m), of day (14:32:05), "
               "or in ISO 8601, not '%s'",
               option == OPTION_FROM ? "from" : "to", text);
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

struct selection_options selection_options_of(const struct arguments *arguments, bool is_recording)
{
    const char *pattern = arguments->values[OPTION_THREAD];
    struct selection_options options = { moment_of(arguments, OPTION_FROM), moment_of(arguments, OPTION_TO),
                                         .jvm = (pid_t)argument_size(arguments, OPTION_JVM, 0, 1, INT_MAX),
                                         .event = is_recording ? NULL : arguments->values[OPTION_EVENT] };
    if (options.event && options.event[first_event_size(options.event)])
        misuse(arguments,
               "a view shows one event of a recording, and '%s' is a list; give one, as in -e %.*s, or write "
               "the page, which holds them all",
               options.event, (int)first_event_size(options.event), options.event);
    if (!pattern)
        return options;
    options.thread = must_calloc(1, sizeof(*options.thread));
    int rc = regcomp(options.thread, pattern, REG_EXTENDED | REG_NOSUB);
    char problem[128];
    if (rc != 0 && regerror(rc, options.thread, problem, sizeof(problem)))
        misuse(arguments,
               "--thread takes a regular expression as for grep -E, and '%s' is none (%s); put \\ before a "
               "sign that stands for itself",
               pattern, problem);
    if (strstr(pattern, "\\d"))
        misuse(arguments,
               "--thread takes a regular expression as for grep -E, which has no \\d; write [0-9]");
    return options;
}

void selection_options_free(struct selection_options *options)
{
    if (options->thread)
        regfree(options->thread);
    free(options->thread);
}

bool selection_options_choose_all(const struct selection_options *options)
{
    return !options->from.kind && !options->to.kind && !options->thread && !options->jvm && !options->event;
}

bool selection_options_take_all(const struct selection_options *options, const struct recording *recording)
{
    const struct perf_event *events = recording->perf.header.events;
    return selection_options_choose_all(options) && arrlen(events) == 1 &&
           !(options->takes_each_event && event_type_of(&events->attr) == EVENT_WALL);
}

const char *selection_options_in_words(const struct arguments *arguments, char out[TEXT_SIZE])
{
    static const struct {
        enum option_id option;
        const char *words;
    } parts[] = { { OPTION_FROM, "from" },
                  { OPTION_TO, "to" },
                  { OPTION_THREAD, "threads matching" },
                  { OPTION_JVM, "JVM" } };
    *out = '\0';
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (arguments->values[parts[i].option])
            text_format(
                out, "%s",
                TEXT("%s%s%s %s", out, *out ? ", " : "", parts[i].words, arguments->values[parts[i].option]));
    return out;
}

struct tally {
    char *key;
    uint64_t value;
};

static void count(struct tally **tallies, const char *name)
{
    if (!*tallies)
        sh_new_arena(*tallies);
    uint64_t before = shget(*tallies, name);
    shput(*tallies, name, before + 1);
}

static int compare_tallies(const void *a, const void *b)
{
    return COMPARE(((const struct tally *)b)->value, ((const struct tally *)a)->value);
}

/* The most sampled first. Frees tallies. */
static const char *list_of(struct tally *tallies, char out[TEXT_SIZE])
{
    char name[LISTED_NAME_MAX + 1];
    *out = '\0';
    if (tallies)
        qsort(tallies, shlenu(tallies), sizeof(*tallies), compare_tallies);
    for (size_t i = 0; i < shlenu(tallies) && i < LISTED_MAX; i++) {
        escape_name(name, LISTED_NAME_MAX, tallies[i].key, strlen(tallies[i].key), ESCAPE_TEXT);
        text_format(out, "%s", TEXT("%s%s%s", out, i ? ", " : "", name));
    }
    if (shlenu(tallies) > LISTED_MAX)
        text_format(out, "%s", TEXT("%s and %zu more", out, shlenu(tallies) - LISTED_MAX));
    shfree(tallies);
    return out;
}

struct contents {
    struct tally *threads, *pids, *events;
};

/* A segment_visitor. */
static int count_contents(void *context, struct recording *recording, struct error *err)
{
    struct contents *contents = context;
    struct samples *samples = samples_open(recording);
    (void)err;
    for (const struct sample *sample; (sample = samples_next(samples));) {
        count(&contents->threads, sample->thread);
        count(&contents->pids, sample->jvm ? sample->jvm : TEXT("%d", sample->pid));
        count(&contents->events, sample->recorded_event->name);
    }
    samples_close(samples);
    return 0;
}

/* Frees contents. */
static int explain_with(const char *path, const struct about *about, struct contents *contents,
                        const char *part, struct error *err)
{
    char start[TEXT_SIZE], events[TEXT_SIZE], pids[TEXT_SIZE], threads[TEXT_SIZE];
    about_time_of_day(about, about->start, start);
    const char *lists =
        contents->threads
            ? TEXT("; %sevents: %s; JVMs: %s; threads: %s", part, list_of(contents->events, events),
                   list_of(contents->pids, pids), list_of(contents->threads, threads))
            : "";
    return fail(err, -ENODATA, TEXT("no sample of %s is in that selection", path),
                TEXT("it holds %.2f s%s%s%s", (double)(about->end - about->start) / SECOND,
                     *start ? " from " : "", start, lists));
}

static int explain_emptiness(struct recording *recording, struct error *err)
{
    struct contents contents = { 0 };
    recording->selection = (struct selection){ .has_each_event = true };
    count_contents(&contents, recording, err);
    if (!contents.threads)
        return fail(err, -ENODATA, TEXT("%s holds no samples", recording->path),
                    "record for longer, or under load");
    return explain_with(recording->path, &recording->about, &contents, "", err);
}

static bool has_samples(struct recording *recording)
{
    struct samples *samples = samples_open(recording);
    const struct sample *sample = samples_next(samples);
    while (sample && recording->selection.has_each_event && !sample->is_main_event)
        sample = samples_next(samples);
    samples_close(samples);
    return sample != NULL;
}

static void tell_of_others(const struct selection_options *options, const struct recording *recording,
                           const char *others)
{
    char name[LISTED_NAME_MAX + 1];
    if (!*others || options->takes_each_event)
        return;
    escape_name(name, LISTED_NAME_MAX, recording->about.event, strlen(recording->about.event), ESCAPE_TEXT);
    say("%s holds several events; this shows %s, and -e chooses another: %s", recording->path, name, others);
}

int selection_options_apply(const struct selection_options *options, struct recording *recording,
                            struct error *err)
{
    struct selection *selection = &recording->selection;
    *selection = (struct selection){ .thread = options->thread,
                                     .jvm = options->jvm,
                                     .has_each_event = options->takes_each_event,
                                     .is_event_named = options->event };
    if ((options->from.kind && !moment_resolve(&options->from, &recording->about, &selection->from)) ||
        (options->to.kind && !moment_resolve(&options->to, &recording->about, &selection->to)))
        return fail(err, -ENODATA, TEXT("%s does not tell the time of day", recording->path),
                    "give seconds after its start, or with a minus before its end");
    bool takes_one = options->event || !options->takes_perf_events || recorded_events_include_own(recording);
    if (takes_one &&
        !recorded_events_choose(recording, options->event ? options->event : options->preferred_event) &&
        !options->event)
        recorded_events_choose(recording, NULL);
    char others[TEXT_SIZE] = "";
    if (takes_one)
        recorded_events_others(recording, others);
    if (!selection_options_choose_all(options) && !has_samples(recording))
        return explain_emptiness(recording, err);
    tell_of_others(options, recording, others);
    return 0;
}

void selection_options_apply_to_segments(const struct selection_options *options,
                                         struct segment_reader *reader)
{
    const struct selection selection = { options->from.kind ? segment_reader_resolve(reader, &options->from)
                                                            : 0,
                                         options->to.kind ? segment_reader_resolve(reader, &options->to) : 0,
                                         options->thread, options->jvm,
                                         .has_each_event = options->takes_each_event };
    if (!segment_reader_select(reader, &selection,
                               options->event ? options->event : options->preferred_event) &&
        !options->event)
        segment_reader_select(reader, &selection, NULL);
    tell_of_others(options, &reader->whole, reader->other_events);
}

int selection_options_explain_segments(struct segment_reader *reader, struct error *err)
{
    struct contents contents = { 0 };
    size_t count = arrlenu(reader->segments);
    uint64_t from = reader->segments[count > EXPLAINING_SEGMENTS ? count - EXPLAINING_SEGMENTS : 0].position;
    segment_reader_select(reader, &(struct selection){ from, .has_each_event = true }, NULL);
    segment_reader_each(reader, count_contents, &contents, err);
    return explain_with(reader->whole.path, &reader->span, &contents, "lately, ", err);
}
