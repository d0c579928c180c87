#include "attach/cli/empty_selection.h"

#include <errno.h>

#include "agent/shared/clock.h"
#include "agent/shared/escape.h"
#include "attach/base/collections.h"

#define LISTED_MAX 5
#define LISTED_NAME_MAX 48

/* The newest may have only just begun. */
#define EXPLAINING_SEGMENTS 2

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
                        const char *part, bool is_of_base, struct error *err)
{
    char start[TEXT_SIZE], events[TEXT_SIZE], pids[TEXT_SIZE], threads[TEXT_SIZE];
    about_time_of_day(about, about->start, start);
    const char *lists =
        contents->threads
            ? TEXT("; %sevents: %s; JVMs: %s; threads: %s", part, list_of(contents->events, events),
                   list_of(contents->pids, pids), list_of(contents->threads, threads))
            : "";
    return fail(err, -ENODATA,
                TEXT("no sample of %s is in %s selection", path, is_of_base ? "the base's" : "that"),
                TEXT("it holds %.2f s%s%s%s", (double)(about->end - about->start) / SECOND,
                     *start ? " from " : "", start, lists));
}

int empty_selection_explain(struct recording *recording, bool is_of_base, struct error *err)
{
    struct contents contents = { 0 };
    recording->selection = (struct selection){ .has_each_event = true };
    count_contents(&contents, recording, err);
    if (!contents.threads)
        return fail(err, -ENODATA, TEXT("%s holds no samples", recording->path),
                    "record for longer, or under load");
    return explain_with(recording->path, &recording->about, &contents, "", is_of_base, err);
}

int empty_selection_explain_segments(struct segment_reader *reader, bool is_of_base, struct error *err)
{
    struct contents contents = { 0 };
    size_t count = arrlenu(reader->segments);
    uint64_t from = reader->segments[count > EXPLAINING_SEGMENTS ? count - EXPLAINING_SEGMENTS : 0].position;
    segment_reader_select(reader, &(struct selection){ from, .has_each_event = true }, NULL);
    segment_reader_each(reader, count_contents, &contents, err);
    return explain_with(reader->whole.path, &reader->span, &contents, "lately, ", is_of_base, err);
}
