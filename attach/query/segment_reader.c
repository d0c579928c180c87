#include "attach/query/segment_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"

#define DAY (86400 * SECOND)
#define CAVEATS_MAX 20

bool is_segment_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct store *open_segment(const struct segment_reader *reader, const struct segment *segment)
{
    return store_open_in(reader->directory, segment->path);
}

/* Only the samples tell how far an unfinished one has come. */
static uint64_t length_of(const struct segment *segment, struct store *store)
{
    struct recording recording = { .perf.in.fd = -1 };
    struct error ignored;
    about_load(&recording.about, store);
    if (!recording.about.end) {
        about_free(&recording.about);
        recording_load(&recording, store, &ignored);
    }
    uint64_t length =
        recording.about.end
            ? recording.about.end + segment_shift(segment, recording.about.start) - segment->position
            : 1;
    recording_close(&recording);
    return length;
}

int segment_reader_open(struct segment_reader *reader, const char *path, void (*warn)(const char *text),
                        struct error *err)
{
    *reader = (struct segment_reader){ open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .whole.path = path,
                                       .warn = warn };
    if (reader->directory < 0)
        return fail(err, -errno, TEXT("cannot read %s: %s", path, strerror(errno)),
                    "run as the user who recorded it");
    struct segment_marker marker;
    bool has_marker = segment_marker_load(&marker, reader->directory, path, err) == 0;
    reader->segments = segment_list(reader->directory, path, has_marker ? marker.id : NULL);
    for (; arrlen(reader->segments) > 0; free(arrpop(reader->segments).path)) {
        const struct segment *first = reader->segments, *last = &arrlast(reader->segments);
        struct store *store = open_segment(reader, last);
        if (segment_is_published(store))
            reader->span = (struct about){ first->position, last->position + length_of(last, store),
                                           .start_of_day = first->time_of_day };
        store_close(store);
        if (reader->span.end)
            return 0;
    }
    return fail(err, -ENOENT, TEXT("%s is a directory without segments", path),
                "name a recording with -i, or the directory of `perf-java record --keep`");
}

void segment_reader_close(struct segment_reader *reader)
{
    close_fd(&reader->directory);
    segment_list_free(reader->segments);
    about_free(&reader->whole.about);
}

/* A time of day is one of the last 24 hours. Each segment has its own idea of what time it was. */
uint64_t segment_reader_resolve(const struct segment_reader *reader, const struct moment *moment)
{
    const struct segment *last = &arrlast(reader->segments), *segment = last;
    struct about span = reader->span;
    uint64_t time, offset = (uint64_t)last->time_of_day - last->position;
    if (moment->kind < TIME_OF_DAY) {
        moment_resolve(moment, &span, &time);
        return time;
    }
    if (span.end - span.start > DAY)
        span.start = span.end - DAY;
    span.start_of_day = (int64_t)(span.start + offset);
    time = moment_time_of_day(moment, &span);
    while (segment > reader->segments && (uint64_t)segment->time_of_day > time)
        segment--;
    if ((uint64_t)segment->time_of_day > time)
        return 1;
    time = segment->position + (time - (uint64_t)segment->time_of_day);
    return segment < last && time > segment[1].position ? segment[1].position : time;
}

struct merger {
    struct about *whole;
    struct {
        struct process_key {
            uint64_t pid, start;
        } key;
        bool value;
    } * jvms;
};

static void add_caveat(struct about *about, const char *caveat)
{
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        if (strcmp(about->caveats[i], caveat) == 0)
            return;
    if (arrlen(about->caveats) < CAVEATS_MAX)
        arrput(about->caveats, must_format("%s", caveat));
}

static void merge(struct merger *merger, const struct about *about)
{
    for (size_t i = 0; i < arrlenu(about->jvms); i++) {
        struct process_key key = { (uint64_t)about->jvms[i].pid, about->jvms[i].process_start };
        if (hmgeti(merger->jvms, key) < 0)
            about_add_jvm(merger->whole, &about->jvms[i]);
        hmput(merger->jvms, key, true);
    }
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        add_caveat(merger->whole, about->caveats[i]);
    if (strcmp(about->rate, merger->whole->rate) != 0)
        add_caveat(merger->whole, TEXT("some of it was sampled at %s", about->rate));
}

/* Whether the kernel may be sampled does not make another event of it. */
static bool is_same_event(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || strcmp(TEXT("%s:u", a), b) == 0 || strcmp(a, TEXT("%s:u", b)) == 0;
}

static void narrow(struct segment_reader *reader, const struct selection *selection)
{
    size_t count = arrlenu(reader->segments);
    reader->first = 0;
    while (reader->first + 1 < count && reader->segments[reader->first + 1].position <= selection->from)
        reader->first++;
    reader->end = reader->first;
    while (reader->end < count && (!selection->to || reader->segments[reader->end].position < selection->to))
        reader->end++;
}

/* The event and its unit come from perf.data's head, which takes no time to read. */
static bool describe_by(struct segment_reader *reader, const struct segment *segment, const char *event)
{
    struct about *whole = &reader->whole.about;
    struct store *store = open_segment(reader, segment);
    struct perf_reader perf;
    struct error ignored;
    about_load(whole, store);
    bool fits =
        perf_reader_open(&perf, store_open_file(store, SAMPLES_FILE, O_RDONLY), segment->path, &ignored) == 0;
    about_complete(whole, &perf.header, &(struct side_records){ 0 });
    perf_reader_close(&perf);
    store_close(store);
    return fits && (!event || about_is_event_named(whole->event, event));
}

void segment_reader_select(struct segment_reader *reader, const struct selection *selection,
                           const char *event)
{
    struct about *whole = &reader->whole.about;
    reader->whole.selection = *selection;
    about_free(whole);
    narrow(reader, selection);
    for (; reader->end > reader->first && !describe_by(reader, &reader->segments[reader->end - 1], event);
         reader->end--)
        about_free(whole);
    if (reader->end == reader->first)
        return;
    about_clear_jvms(whole);
    struct merger merger = { whole };
    for (size_t i = reader->first; i < reader->end; i++) {
        struct about about = { 0 };
        const struct segment *segment = &reader->segments[i];
        struct store *store = open_segment(reader, segment);
        if (about_load(&about, store) && is_same_event(about.event, whole->event) &&
            (!about.end || about.end + segment_shift(segment, about.start) > selection->from))
            merge(&merger, &about);
        about_free(&about);
        store_close(store);
    }
    hmfree(merger.jvms);
    const struct segment *first = &reader->segments[reader->first];
    whole->start = selection->from > first->position ? selection->from : first->position;
    whole->end = selection->to && selection->to < reader->span.end ? selection->to : reader->span.end;
    whole->end = whole->end > whole->start ? whole->end : whole->start + 1;
    whole->start_of_day = first->time_of_day + (int64_t)(whole->start - first->position);
}

/* Samples that are written while we read lie past the end that the view has been told. */
static void share_selection(struct segment_reader *reader, const struct segment *segment,
                            struct recording *recording)
{
    const struct about *whole = &reader->whole.about;
    reader->shift = segment_shift(segment, recording->about.start);
    recording->selection = reader->whole.selection;
    recording->selection.from = whole->start > segment->position ? whole->start - reader->shift : 0;
    recording->selection.to = whole->end > segment->position ? whole->end - reader->shift : 1;
    recording->is_of_several = arrlen(whole->jvms) > 1;
}

int segment_reader_each(struct segment_reader *reader, segment_visitor *visit, void *context,
                        struct error *err)
{
    size_t of_other_events = 0;
    int rc = 0;
    for (size_t i = reader->first; rc == 0 && i < reader->end; i++) {
        const struct segment *segment = &reader->segments[i];
        struct store *store = open_segment(reader, segment);
        struct recording recording = { .perf.in.fd = -1 };
        struct error problem;
        bool is_kept = segment_is_published(store),
             is_open = is_kept && recording_load(&recording, store, &problem) == 0;
        is_kept = is_kept && segment_is_published(store); /* the recorder may have dropped it meanwhile */
        if (is_kept && !is_open)
            reader->warn(TEXT("%s; it is left out", problem.cause));
        if (is_kept && is_open && recording.perf.cut)
            reader->warn(
                TEXT("%s is cut short or damaged; using the samples before that point", segment->path));
        if (is_kept && is_open && recording.has_lost_names && !store_has_file(store, PENDING_FILE))
            reader->warn(TEXT(LOST_NAMES_WARNING, segment->path));
        if (is_kept && is_open && !is_same_event(recording.about.event, reader->whole.about.event)) {
            of_other_events++;
        } else if (is_kept && is_open) {
            share_selection(reader, segment, &recording);
            rc = visit(context, &recording, err);
        }
        recording_close(&recording);
        store_close(store);
    }
    if (of_other_events)
        reader->warn(TEXT("%zu segments are of another event than %s, and are left out; choose with -e",
                          of_other_events, reader->whole.about.event));
    return rc;
}

struct passage {
    const struct segment_reader *reader;
    const struct sample_sink *sink;
    uint64_t count;
};

static void pass_sample(void *context, const struct sample *sample)
{
    struct passage *passage = context;
    struct sample shifted = *sample;
    shifted.time += passage->reader->shift;
    passage->count++;
    passage->sink->take(passage->sink->context, &shifted);
}

static int pass_segment(void *context, struct recording *segment, struct error *err)
{
    struct passage *passage = context;
    int rc = samples_pass_named(segment, pass_sample, passage, err);
    passage->sink->forget(passage->sink->context);
    return rc;
}

int segment_reader_pass(struct segment_reader *reader, const struct sample_sink *sink, uint64_t *count,
                        struct error *err)
{
    struct passage passage = { reader, sink };
    *count = 0;
    if (reader->first == reader->end)
        return 0;
    sink->begin(sink->context, &reader->whole);
    int rc = segment_reader_each(reader, pass_segment, &passage, err);
    sink->end(sink->context, &reader->whole);
    *count = passage.count;
    return rc;
}
