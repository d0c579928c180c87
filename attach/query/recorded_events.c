#include "attach/query/recorded_events.h"

#include "agent/shared/escape.h"
#include "attach/base/collections.h"

#define OTHERS_MAX 8
#define OTHER_NAME_MAX 48

/* A hybrid processor has a hardware event once for each kind of core, which the high half of config names. */
static bool is_on_other_core(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return (a->type == PERF_TYPE_HARDWARE || a->type == PERF_TYPE_HW_CACHE) && a->type == b->type &&
           a->config != b->config && (uint32_t)a->config == (uint32_t)b->config &&
           a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
           a->sample_period == b->sample_period;
}

/* Two can have one name, as a tracepoint with two filters has. The later one then gets its number. */
static void tell_from_earlier(const struct recording *recording, struct recorded_event *events, size_t index)
{
    const struct perf_event *attrs = recording->perf.header.events;
    struct recorded_event *event = &events[index];
    bool is_taken = false;
    for (size_t i = index; i-- > 0;) {
        bool has_name = strcmp(events[i].name, event->name) == 0;
        is_taken |= has_name;
        if (is_on_other_core(&attrs[i].attr, &attrs[index].attr) &&
            (has_name || !recording->selection.is_event_named))
            event->merged_in = events[i].merged_in;
    }
    if (is_taken) {
        char *name = must_format("%s#%zu", event->name, index + 1);
        free(event->name);
        event->name = name;
    }
    events[event->merged_in].has_samples |= event->has_samples;
}

static struct recorded_event describe(const struct recording *recording, size_t index)
{
    const struct about *stored = &recording->about;
    const uint64_t *counts = recording->side.samples_by_event;
    /* A recording that was cut short has the name of a kernel's event only in its description. */
    bool is_named = stored->event && !event_type_of(&recording->perf.header.events[index].attr);
    struct about about = { .event = must_format("%s", is_named ? stored->event : ""),
                           .rate = must_format("%s", stored->rate ? stored->rate : "") };
    about_complete(&about, &recording->perf.header, &(struct side_records){ .main_event = index });
    free(about.host);
    return (struct recorded_event){ about.event,
                                    about.rate,
                                    about.unit,
                                    index,
                                    index,
                                    index,
                                    .has_samples = index >= arrlenu(counts) || counts[index] > 0 };
}

struct recorded_event *recorded_events_list(const struct recording *recording)
{
    const struct perf_event *attrs = recording->perf.header.events;
    struct recorded_event *events = NULL;
    size_t count = arrlenu(attrs), wall = count, lock = count;
    for (size_t i = 0; i < count; i++) {
        arrput(events, describe(recording, i));
        tell_from_earlier(recording, events, i);
        wall = event_type_of(&attrs[i].attr) == EVENT_WALL ? i : wall;
        lock = event_type_of(&attrs[i].attr) == EVENT_LOCK ? i : lock;
    }
    if (wall == count)
        return events;
    if (lock == count)
        arrput(events, ((struct recorded_event){ must_format("%s", event_type_name(EVENT_LOCK)),
                                                 must_format("%s", events[wall].rate), events[wall].unit,
                                                 lock, .merged_in = lock }));
    events[lock].source = wall;
    events[lock].is_lock_of_wall = true;
    events[lock].has_samples = !recording->side.samples_by_event || recording->side.may_have_lock_waits;
    return events;
}

void recorded_events_free(struct recorded_event *events)
{
    for (size_t i = 0; i < arrlenu(events); i++) {
        free(events[i].name);
        free(events[i].rate);
    }
    arrfree(events);
}

bool recorded_events_include_own(const struct recording *recording)
{
    for (size_t i = 0; i < arrlenu(recording->perf.header.events); i++)
        if (event_type_of(&recording->perf.header.events[i].attr) != EVENT_KERNEL)
            return true;
    return false;
}

bool recorded_events_have_wait_fields(const struct recording *recording)
{
    for (size_t i = 0; i < arrlenu(recording->perf.header.events); i++)
        if (event_has_wait_fields(&recording->perf.header.events[i].attr))
            return true;
    return false;
}

void recorded_event_describe(const struct recorded_event *event, struct about *about)
{
    free(about->event);
    free(about->rate);
    about->event = must_format("%s", event->name);
    about->rate = must_format("%s", event->rate);
    about->unit = event->unit;
}

bool recorded_events_are_same(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || strcmp(TEXT("%s:u", a), b) == 0 || strcmp(a, TEXT("%s:u", b)) == 0;
}

/* An event of just that name comes before one that only fits it, and then one with samples before one
 * without. */
static bool choose(struct recording *recording, const char *wanted,
                   bool (*fits)(const char *name, const char *wanted))
{
    struct recorded_event *events = recorded_events_list(recording), *best = NULL;
    int best_rank = 0;
    for (struct recorded_event *event = events; event < events + arrlen(events); event++) {
        int rank = 1 + event->has_samples + 2 * (wanted && strcmp(event->name, wanted) == 0);
        if (rank > best_rank && (!wanted || fits(event->name, wanted))) {
            best = event;
            best_rank = rank;
        }
    }
    recording->side.main_event = best ? best->source : SIZE_MAX;
    recording->selection.only_main_event = !recording->selection.has_each_event;
    recording->selection.is_lock_of_wall = best && best->is_lock_of_wall;
    if (best)
        recorded_event_describe(best, &recording->about);
    recorded_events_free(events);
    return best_rank > 0;
}

bool recorded_events_choose(struct recording *recording, const char *wanted)
{
    return choose(recording, wanted, about_is_event_named);
}

bool recorded_events_choose_same(struct recording *recording, const char *name)
{
    return choose(recording, name, recorded_events_are_same);
}

const struct recorded_event *recorded_events_main(const struct recording *recording,
                                                  const struct recorded_event *events)
{
    for (const struct recorded_event *event = events; event < events + arrlen(events); event++)
        if (event->source == recording->side.main_event &&
            event->is_lock_of_wall == recording->selection.is_lock_of_wall)
            return &events[event->merged_in];
    return NULL;
}

const char *recorded_events_others(const struct recording *recording, char out[TEXT_SIZE])
{
    struct recorded_event *events =
        arrlen(recording->perf.header.events) > 1 ? recorded_events_list(recording) : NULL;
    const struct recorded_event *main = recorded_events_main(recording, events);
    char name[OTHER_NAME_MAX + 1];
    size_t count = 0;
    *out = '\0';
    for (size_t i = 0; i < arrlenu(events); i++) {
        if (&events[i] == main || events[i].merged_in != i || !events[i].has_samples || count++ >= OTHERS_MAX)
            continue;
        escape_name(name, OTHER_NAME_MAX, events[i].name, strlen(events[i].name), ESCAPE_TEXT);
        text_format(out, "%s", TEXT("%s%s%s", out, *out ? ", " : "", name));
    }
    recorded_events_free(events);
    return count > OTHERS_MAX ? text_format(out, "%s", TEXT("%s and %zu more", out, count - OTHERS_MAX))
                              : out;
}
