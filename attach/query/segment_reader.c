#include "attach/query/segment_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/query/long_waits.h"
#include "attach/query/timeline_selection.h"

#define DAY (86400 * SECOND)

bool is_segment_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static struct store *open_segment(const struct segment_reader *reader, const struct segment *segment)
{
    return store_open_in(reader->directory, segment->path);
}

/* The segment's position is that of its stored start, wherever its first sample lies. */
static uint64_t shift_of(const struct segment *segment, const struct about *about)
{
    return segment_shift(segment, about->stored_start ? about->stored_start : about->start);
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
    uint64_t length = recording.about.end
                          ? recording.about.end + shift_of(segment, &recording.about) - segment->position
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

static void merge(struct merger *merger, const struct about *about, bool has_event)
{
    for (size_t i = 0; i < arrlenu(about->jvms); i++) {
        struct process_key key = { (uint64_t)about->jvms[i].pid, about->jvms[i].process_start };
        if (hmgeti(merger->jvms, key) < 0)
            about_add_jvm(merger->whole, &about->jvms[i]);
        hmput(merger->jvms, key, true);
    }
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        about_add_caveat(merger->whole, about->caveats[i]);
    merger->whole->has_timeline |= about->has_timeline;
    if (has_event && strcmp(about->rate, merger->whole->rate) != 0)
        about_add_caveat(merger->whole, TEXT("some of it was sampled at %s", about->rate));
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

/* Only the description and perf.data's head, which take no time to read. Call recording_close in any case. */
static bool open_head(const struct segment_reader *reader, size_t index, struct recording *head)
{
    const struct segment *segment = &reader->segments[index];
    struct store *store = open_segment(reader, segment);
    struct error ignored;
    *head = (struct recording){ 0 };
    about_load(&head->about, store);
    int rc = perf_reader_open(&head->perf, store_open_file(store, SAMPLES_FILE, O_RDONLY), segment->path,
                              &ignored);
    store_close(store);
    return rc == 0;
}

/* The position of the first of events that has samples in the segment, if that is before limit; or else
 * limit. */
static size_t find_sampled(const struct segment_reader *reader, size_t index,
                           const struct recorded_event *events, size_t limit)
{
    struct recording head;
    if (open_head(reader, index, &head))
        side_records_read(&head.side, &head.perf);
    struct recorded_event *own = recorded_events_list(&head);
    for (size_t i = 0; i < limit; i++)
        for (size_t j = 0; j < arrlenu(own); j++)
            if (own[j].has_samples && recorded_events_are_same(own[j].name, events[i].name))
                limit = i;
    recorded_events_free(own);
    recording_close(&head);
    return limit;
}

/* An idle JVM can leave the newest segment without samples of cpu, which must not change what a view shows.
 */
static void choose_first_sampled(const struct segment_reader *reader, struct recording *newest)
{
    struct recorded_event *events = recorded_events_list(newest);
    size_t first = arrlenu(events);
    for (size_t i = reader->end; first > 0 && i-- > reader->first;)
        first = find_sampled(reader, i, events, first);
    recorded_events_choose(newest, first < arrlenu(events) ? events[first].name : NULL);
    recorded_events_free(events);
}

static bool describe_by(struct segment_reader *reader, size_t index, const char *event)
{
    struct recording head;
    bool fits = open_head(reader, index, &head);
    about_complete(&head.about, &head.perf.header, &head.side);
    fits = fits && recorded_events_choose(&head, event);
    if (fits && !event && arrlen(head.perf.header.events) > 1)
        choose_first_sampled(reader, &head);
    if (fits) {
        about_copy(&reader->whole.about, &head.about);
        recorded_events_others(&head, reader->other_events);
    }
    recording_close(&head);
    return fits;
}

bool segment_reader_select(struct segment_reader *reader, const struct selection *selection,
                           const char *event)
{
    struct about *whole = &reader->whole.about;
    reader->whole.selection = *selection;
    *reader->other_events = '\0';
    about_free(whole);
    narrow(reader, selection);
    size_t end = reader->end;
    while (end > reader->first && !describe_by(reader, end - 1, event))
        end--;
    if (end == reader->first || !selection->has_each_event)
        reader->end = end;
    if (end == reader->first)
        return false;
    about_clear_jvms(whole);
    struct merger merger = { whole };
    for (size_t i = reader->first; i < reader->end; i++) {
        struct recording head;
        const struct about *about = &head.about;
        bool has_event = open_head(reader, i, &head) && recorded_events_choose_same(&head, whole->event);
        if ((has_event || selection->has_each_event) && about->start &&
            (!about->end || about->end + shift_of(&reader->segments[i], about) > selection->from))
            merge(&merger, about, has_event);
        recording_close(&head);
    }
    hmfree(merger.jvms);
    const struct segment *first = &reader->segments[reader->first];
    reader->whole.origin = reader->span.start;
    whole->start = selection->from > first->position ? selection->from : first->position;
    whole->end = selection->to && selection->to < reader->span.end ? selection->to : reader->span.end;
    whole->end = whole->end > whole->start ? whole->end : whole->start + 1;
    whole->start_of_day = first->time_of_day + (int64_t)(whole->start - first->position);
    return true;
}

/* A wait that the range has a part of can reach its length after the range, but no later than by that
 * length. */
size_t segment_reader_find_long_waits(struct segment_reader *reader)
{
    struct long_waits *waits = reader->whole.selection.long_waits;
    uint64_t until = reader->whole.about.end + waits->least;
    size_t with_lengths = 0;
    for (size_t i = reader->first; i < arrlenu(reader->segments) && reader->segments[i].position <= until;
         i++) {
        struct recording head;
        if (open_head(reader, i, &head) && recorded_events_have_wait_fields(&head)) {
            long_waits_find(waits, &head.perf);
            with_lengths += i < reader->end;
        }
        recording_close(&head);
    }
    return with_lengths;
}

/* Samples that are written while we read lie past the end that the view has been told. */
static void share_selection(struct segment_reader *reader, const struct segment *segment,
                            struct recording *recording)
{
    const struct about *whole = &reader->whole.about;
    reader->shift = shift_of(segment, &recording->about);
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
        if (is_kept && is_open && recording.has_damaged_names)
            reader->warn(
                TEXT("warning: a file in %s.java/ is damaged, so some frames have no names; copy it again",
                     segment->path));
        if (is_kept && is_open) {
            share_selection(reader, segment, &recording);
            if (recorded_events_choose_same(&recording, reader->whole.about.event) ||
                recording.selection.has_each_event)
                rc = visit(context, &recording, err);
            else
                of_other_events++;
            reader->whole.lacks_signatures |= recording.lacks_signatures;
        }
        recording_close(&recording);
        store_close(store);
    }
    if (reader->whole.lacks_signatures)
        reader->warn(TEXT(NO_SIGNATURES_WARNING, reader->whole.path));
    if (of_other_events)
        reader->warn(TEXT("%zu segments are of another event than %s, and are left out; choose with -e",
                          of_other_events, reader->whole.about.event));
    return rc;
}

struct passage {
    struct segment_reader *reader;
    const struct sample_sink *sink;
    uint64_t count;
};

static void pass_sample(void *context, const struct sample *sample)
{
    struct passage *passage = context;
    struct sample shifted = *sample;
    uint64_t start = passage->reader->whole.about.start;
    shifted.time += passage->reader->shift;
    if ((int64_t)(shifted.time - start) < 0)
        shifted.time = start;
    shifted.span.start += sample->span.length ? passage->reader->shift : 0;
    shifted.wait.start += sample->wait.length ? passage->reader->shift : 0;
    passage->count += sample->is_main_event || passage->reader->whole.selection.is_any_event_enough;
    passage->sink->take(passage->sink->context, &shifted);
}

/* The directory's clock has no times before its zero. */
static uint64_t shift_time(uint64_t time, uint64_t shift)
{
    return (int64_t)(time + shift) < 0 ? 0 : time + shift;
}

/* A pause can begin before its segment, so only the directory's clock tells its part in the range. */
static void pass_pause(void *context, const struct selected_pause *pause)
{
    struct passage *passage = context;
    const struct recording *whole = &passage->reader->whole;
    struct selected_pause shifted = *pause;
    uint64_t shift = passage->reader->shift;
    shifted.pause.asked = shift_time(pause->pause.asked, shift);
    shifted.pause.reached = shift_time(pause->pause.reached, shift);
    shifted.pause.ended = shift_time(pause->pause.ended, shift);
    shifted.pause.late.time = pause->late ? shift_time(pause->pause.late.time, shift) : 0;
    if (timeline_selects_pause(&(struct selection){ whole->about.start, whole->about.end }, &shifted.pause,
                               &shifted.length_in_range))
        passage->sink->take_pause(passage->sink->context, &shifted);
}

static void pass_reading(void *context, const struct gauge_reading *reading)
{
    struct passage *passage = context;
    struct gauge_reading shifted = *reading;
    shifted.since = shift_time(reading->since, passage->reader->shift);
    shifted.time = shift_time(reading->time, passage->reader->shift);
    passage->sink->take_reading(passage->sink->context, &shifted);
}

static int pass_segment(void *context, struct recording *segment, struct error *err)
{
    struct passage *passage = context;
    struct about *whole = &passage->reader->whole.about;
    const struct sample_sink sink = { .take = pass_sample,
                                      .context = passage,
                                      .take_pause = passage->sink->take_pause ? pass_pause : NULL,
                                      .take_reading = passage->sink->take_reading ? pass_reading : NULL,
                                      .asks_for_frames = passage->sink->asks_for_frames };
    if ((sink.take_pause || sink.take_reading) && whole->has_timeline &&
        (segment->has_lost_timeline || !segment->about.has_timeline))
        about_add_caveat(whole, LOST_TIMELINE_CAVEAT);
    uint64_t from = MAX(segment->about.start, segment->selection.from);
    struct time_span span = { shift_time(from, passage->reader->shift), recording_selected_length(segment) };
    if (passage->sink->take_segment)
        passage->sink->take_segment(passage->sink->context, segment, span);
    int rc = samples_pass_to(segment, &sink, err);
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
