#include "attach/query/samples.h"

#include <errno.h>

#include "attach/base/collections.h"
#include "attach/base/shell_word.h"
#include "attach/base/waiting.h"
#include "attach/query/frame_filter.h"
#include "attach/query/known_stacks.h"
#include "attach/query/lock_stack.h"
#include "attach/query/long_waits.h"
#include "attach/query/sample_span.h"
#include "attach/query/site_names.h"
#include "attach/query/thread_names.h"
#include "attach/query/timeline_selection.h"
#include "attach/store/wait_fields.h"

struct samples {
    struct recording *recording;
    struct recorded_event *events;
    const struct recorded_event *main_event, *lock_of_wall; /* either may be NULL */
    bool repeats_as_lock; /* the current sample comes again, as one of lock */
    struct thread_names threads;
    struct site_names names;
    struct known_sites known;
    struct known_stacks stacks;
    bool defers_frames;          /* see asks_for_frames */
    bool lacks_frames;           /* the current sample does, so far */
    struct perf_stack addresses; /* of the current sample */
    struct {
        const char *key; /* as thread_name_at gives it */
        bool value;
    } * is_selected;
    struct {
        uint64_t key; /* the address of an about_jvm, or else a pid */
        char *value;
    } * jvm_labels;
    struct frame_match {
        bool is_known;
        uint32_t patterns;
    } * matches; /* an stb array, by the frame's number */
    bool is_named;
    other_record_handler *take_other;
    void *context;
    struct sample current;
    struct wait_fields waits; /* of the current sample, as stored */
    struct holder holder;
};

struct samples *samples_open(struct recording *recording)
{
    struct samples *samples = must_calloc(1, sizeof(*samples));
    samples->recording = samples->known.recording = recording;
    samples->events = recorded_events_list(recording);
    samples->main_event = recorded_events_main(recording, samples->events);
    for (size_t i = 0; i < arrlenu(samples->events); i++)
        if (samples->events[i].is_lock_of_wall)
            samples->lock_of_wall = &samples->events[i];
    thread_names_init(&samples->threads, &recording->side);
    perf_reader_rewind(&recording->perf);
    return samples;
}

void samples_close(struct samples *samples)
{
    recorded_events_free(samples->events);
    thread_names_free(&samples->threads);
    site_names_free(&samples->names);
    hmfree(samples->is_selected);
    for (size_t i = 0; i < hmlenu(samples->jvm_labels); i++)
        free(samples->jvm_labels[i].value);
    hmfree(samples->jvm_labels);
    arrfree(samples->matches);
    known_sites_free(&samples->known);
    known_stacks_forget(&samples->stacks);
    arrfree(samples->current.sites);
    arrfree(samples->current.frames);
    arrfree(samples->holder.sites);
    arrfree(samples->holder.frames);
    free(samples);
}

static void forget_sites(struct samples *samples)
{
    known_sites_forget(&samples->known);
    known_stacks_forget(&samples->stacks);
}

int samples_name(struct samples *samples, struct error *err)
{
    int rc = 0;
    site_names_init(&samples->names, samples->recording);
    if (site_names_need_perf(&samples->names)) {
        for (const struct sample *sample; (sample = samples_next(samples));)
            site_names_expect(&samples->names, sample);
        perf_reader_rewind(&samples->recording->perf);
        forget_sites(samples);
        rc = site_names_prepare(&samples->names, err);
    }
    samples->is_named = rc == 0;
    samples->known.names = samples->is_named ? &samples->names : NULL;
    return rc;
}

void samples_pass_others(struct samples *samples, other_record_handler *take, void *context)
{
    samples->take_other = take;
    samples->context = context;
}

static void move_names_to(struct samples *samples, uint64_t time)
{
    if ((samples->is_named && site_names_move_to(&samples->names, time)) ||
        known_sites_are_full(&samples->known))
        forget_sites(samples);
}

static struct stack_facts resolve_current(struct samples *samples)
{
    struct sample *sample = &samples->current;
    samples->lacks_frames = false;
    struct stack_facts facts = known_sites_resolve_stack(&samples->known, sample, samples->addresses,
                                                         &sample->sites, &sample->frames);
    /* The ip comes second, since the stack has usually brought it into the processor's cache. */
    if (sample->ip.address)
        known_sites_resolve(&samples->known, sample, &sample->ip);
    return facts;
}

const struct frame *sample_frames(const struct sample *sample)
{
    if (!sample->stack_id)
        return sample->frames;
    if (sample->reader->lacks_frames)
        resolve_current(sample->reader);
    return sample->reader->current.frames;
}

/* Looks up the frames only of a stack that is new. */
static struct stack_facts identify_current(struct samples *samples)
{
    struct sample *sample = &samples->current;
    bool is_new;
    struct known_stack *stack = known_stacks_find(&samples->stacks, sample, samples->addresses, &is_new);
    sample->stack_id = stack->id;
    samples->lacks_frames = true;
    arrclear(sample->sites);
    arrclear(sample->frames);
    if (is_new)
        stack->facts = resolve_current(samples);
    return stack->facts;
}

static void find_sites(struct samples *samples, const struct perf_sample *fields)
{
    struct sample *sample = &samples->current;
    /* Each JVM's samples of live and nativemem follow all others, and begin again from the recording's start.
     */
    if (samples->is_named && stored_names_are_past(&samples->recording->names, sample->time) &&
        (event_type_of(sample->event) == EVENT_NATIVEMEM || event_type_of(sample->event) == EVENT_LIVE)) {
        stored_names_rewind(&samples->recording->names);
        forget_sites(samples);
    }
    move_names_to(samples, sample->time);
    samples->addresses = perf_stack_of(fields);
    sample->ip = (struct site){ fields->ip, .in_kernel = fields->in_kernel };
    bool defers = samples->defers_frames && sample->history;
    sample->is_in_doubt = (defers ? identify_current(samples) : resolve_current(samples)).is_in_doubt;
}

const struct holder *sample_holder(const struct sample *sample)
{
    if (!sample->holder_id)
        return NULL;
    struct samples *samples = sample->reader;
    struct holder *holder = &samples->holder;
    const struct perf_sample chain = { .chain = samples->waits.holder_chain,
                                       .chain_size = samples->waits.holder_chain_size };
    holder->thread = thread_name_at(&samples->threads, sample->holder_id, samples->current.time);
    holder->state = samples->waits.holder_state;
    known_sites_resolve_stack(&samples->known, &samples->current, perf_stack_of(&chain), &holder->sites,
                              &holder->frames);
    return holder;
}

/* Sites are looked up for the current sample, so that stands in for the late thread meanwhile. */
static const struct holder *late_thread_of(struct samples *samples, const struct jvm_pause *pause)
{
    const struct late_thread *late = &pause->late;
    struct holder *holder = &samples->holder;
    if (!late->id)
        return NULL;
    samples->current.time = late->time;
    samples->current.pid = pause->pid;
    samples->current.history = recording_history_at(samples->recording, pause->pid, late->time);
    move_names_to(samples, late->time);
    holder->thread = *late->name ? late->name : thread_name_at(&samples->threads, late->id, late->time);
    holder->state = STATE_RUNNING;
    /* A reader never writes through the sites of a holder. */
    const struct perf_sample chain = { .chain = (uint64_t *)late->chain, .chain_size = late->chain_size };
    known_sites_resolve_stack(&samples->known, &samples->current, perf_stack_of(&chain), &holder->sites,
                              &holder->frames);
    return holder;
}

void samples_pass_pauses(struct samples *samples, const struct sample_sink *sink)
{
    struct recording *recording = samples->recording;
    bool has_moved_names = false;
    for (size_t i = 0; i < arrlenu(recording->timeline.pauses); i++) {
        struct selected_pause selected = { recording->timeline.pauses[i] };
        if (!timeline_selects_pause(&recording->selection, &selected.pause, &selected.length_in_range))
            continue;
        if ((selected.late = late_thread_of(samples, &selected.pause))) {
            selected.pause.late.name = selected.late->thread;
            has_moved_names = samples->is_named;
        }
        sink->take_pause(sink->context, &selected);
    }
    if (has_moved_names) {
        stored_names_rewind(&recording->names);
        forget_sites(samples);
    }
}

/* NULL if a stream has told of its attr only since the samples were opened. */
static const struct recorded_event *event_of(const struct samples *samples, const struct perf_sample *fields)
{
    ptrdiff_t index = (const struct perf_event *)fields->attr - samples->recording->perf.header.events;
    return index < arrlen(samples->events) ? &samples->events[samples->events[index].merged_in] : NULL;
}

static bool is_selected(struct samples *samples, const struct perf_sample *fields)
{
    const struct selection *selection = &samples->recording->selection;
    const struct recorded_event *event = event_of(samples, fields), *main = samples->main_event;
    if (!event || (selection->jvm && fields->pid != selection->jvm) ||
        (selection->only_main_event && (!main || event->source != main->source)))
        return false;
    /* Most samples of wall are of other states, and their stacks need not be looked up for lock. */
    if (selection->only_main_event && selection->is_lock_of_wall &&
        fields->attr->sample_type & PERF_SAMPLE_ADDR && fields->address != STATE_LOCK)
        return false;
    if (!selection->thread)
        return true;
    const char *name = thread_name_at(&samples->threads, fields->tid, fields->time);
    if (hmgeti(samples->is_selected, name) < 0)
        hmput(samples->is_selected, name, regexec(selection->thread, name, 0, NULL, 0) == 0);
    return hmget(samples->is_selected, name);
}

/* Without a main class, the process goes by the last name of its first thread. */
static const char *jvm_label(struct samples *samples, pid_t pid, const struct about_jvm *jvm)
{
    uint64_t key = jvm ? (uintptr_t)jvm : (uint64_t)pid;
    char *label = hmget(samples->jvm_labels, key);
    if (label)
        return label;
    const char *name = jvm && *jvm->main ? jvm->main : thread_name_at(&samples->threads, pid, UINT64_MAX),
               *container = jvm ? jvm->container : "";
    label = must_format("%s (%d)%s%s", name, pid, *container ? " in " : "", container);
    hmput(samples->jvm_labels, key, label);
    return label;
}

/* Versions 3 and 4 store only whether the thread was waiting, and tell for what by the innermost frame. */
static enum sample_state state_of(const struct sample *sample, const struct perf_sample *fields)
{
    if (fields->attr->sample_type & PERF_SAMPLE_ADDR)
        return fields->address < STATE_COUNT ? (enum sample_state)fields->address : STATE_OTHER_WAIT;
    sample_frames(sample); /* which also finds the code at the ip */
    const struct wire_load *leaf = sample->ip.code ? sample->ip.code->load : NULL;
    if (!(sample->record->misc & PERF_RECORD_MISC_SWITCH_OUT))
        return STATE_RUNNING;
    if (leaf && leaf->kind == CODE_CLASS)
        return STATE_LOCK;
    return leaf && strcmp(load_names(leaf), WAITING_FOR_CPU) == 0 ? STATE_CPU_QUEUE : STATE_OTHER_WAIT;
}

/* False if no part of it is in the selection's range, or if its wait is too short. */
static bool make_sample(struct samples *samples, struct perf_event_header *record,
                        const struct perf_sample *fields, const struct recorded_event *event)
{
    struct recording *recording = samples->recording;
    const struct selection *selection = &recording->selection;
    samples->waits = wait_fields_read(record, fields);
    if (selection->long_waits && !long_waits_include(selection->long_waits, fields, samples->waits.wait))
        return false;
    struct time_span span = span_in_recording(samples->waits.span, &recording->about);
    uint64_t weight = span.length                   ? span_cut(&span, fields->period, selection)
                      : perf_is_clock(fields->attr) ? 1
                                                    : fields->period;
    if (span.length ? weight == 0
                    : fields->time < selection->from || (selection->to && fields->time >= selection->to))
        return false;

    struct history *history =
        fields->attr->use_clockid ? recording_history_at(recording, fields->pid, fields->time) : NULL;
    const struct about_jvm *process =
        history ? &recording->about.jvms[recording->processes[history - recording->histories].about] : NULL;
    struct sample *sample = &samples->current;
    *sample = (struct sample){
        .time = fields->time,
        .pid = fields->pid,
        .tid = fields->tid,
        .thread = thread_name_at(&samples->threads, fields->tid, fields->time),
        .event = fields->attr,
        .recorded_event = event,
        .is_main_event = event == samples->main_event,
        .process = process,
        .jvm = recording->is_of_several ? jvm_label(samples, fields->pid, process) : NULL,
        .period = fields->period,
        .weight = weight,
        .span = span,
        .wait = samples->waits.wait,
        .holder_id = samples->waits.holder,
        .record = record,
        .history = history,
        .has_chain = fields->chain != NULL,
        .sites = sample->sites,
        .frames = sample->frames,
        .reader = samples,
    };
    find_sites(samples, fields);
    if (event->unit == UNIT_MILLISECONDS)
        sample->state = state_of(sample, fields);
    return true;
}

static void turn_into_lock(struct samples *samples)
{
    struct perf_event_header *record = samples->current.record;
    struct perf_header *header = &samples->recording->perf.header;
    struct perf_sample fields;
    perf_parse_sample(header, record, &fields);
    sample_frames(&samples->current);
    lock_stack_trim(&samples->current, &fields);
    perf_parse_sample(header, record, &fields);
    make_sample(samples, record, &fields, samples->lock_of_wall);
}

static struct sample *next_with_any_frames(struct samples *samples)
{
    struct perf_reader *reader = &samples->recording->perf;
    const struct selection *selection = &samples->recording->selection;
    struct sample *sample = &samples->current;
    bool only_locks = selection->only_main_event && selection->is_lock_of_wall;
    while (!samples->repeats_as_lock) {
        struct perf_event_header *record = perf_reader_next(reader);
        struct perf_sample fields;
        if (!record)
            return NULL;
        bool is_sample = perf_parse_sample(&reader->header, record, &fields);
        if (!is_sample && samples->take_other)
            samples->take_other(samples->context, record, reader->record_size);
        if (!is_sample || !is_selected(samples, &fields) ||
            !make_sample(samples, record, &fields, event_of(samples, &fields)))
            continue;
        samples->repeats_as_lock =
            sample->state == STATE_LOCK && samples->lock_of_wall && (only_locks || selection->has_each_event);
        if (!only_locks)
            return sample;
    }
    samples->repeats_as_lock = false;
    turn_into_lock(samples);
    return sample;
}

static bool has_chosen_frames(struct samples *samples, struct frame_filter *filter,
                              const struct frame *frames)
{
    uint32_t matched = 0;
    for (size_t i = 0; i < arrlenu(frames); i++) {
        while (arrlenu(samples->matches) <= frames[i].number)
            arrput(samples->matches, (struct frame_match){ 0 });
        struct frame_match *match = &samples->matches[frames[i].number];
        if (!match->is_known)
            *match = (struct frame_match){ true, frame_filter_match(filter, frames[i].name) };
        matched |= match->patterns;
    }
    return frame_filter_accepts(filter, matched);
}

struct sample *samples_next(struct samples *samples)
{
    struct frame_filter *filter = samples->is_named ? samples->recording->selection.frames : NULL;
    struct sample *sample = next_with_any_frames(samples);
    while (sample && filter && !has_chosen_frames(samples, filter, sample_frames(sample)))
        sample = interrupt_signal ? NULL : next_with_any_frames(samples);
    return sample;
}

static void pass_timeline(struct samples *samples, const struct sample_sink *sink)
{
    struct recording *recording = samples->recording;
    const struct gauge_reading *readings = recording->timeline.readings;
    if (recording->has_lost_timeline && (sink->take_pause || sink->take_reading))
        about_add_caveat(&recording->about, LOST_TIMELINE_CAVEAT);
    if (sink->take_pause)
        samples_pass_pauses(samples, sink);
    for (size_t i = 0; sink->take_reading && i < arrlenu(readings); i++)
        if (timeline_selects_reading(&recording->selection, &readings[i]))
            sink->take_reading(sink->context, &readings[i]);
}

int samples_pass_named(struct recording *recording, sample_handler *take, void *context, struct error *err)
{
    return samples_pass_to(recording, &(struct sample_sink){ .take = take, .context = context }, err);
}

int samples_pass_to(struct recording *recording, const struct sample_sink *sink, struct error *err)
{
    struct samples *samples = samples_open(recording);
    int rc = samples_name(samples, err);
    samples->defers_frames = sink->asks_for_frames;
    if (rc == 0)
        pass_timeline(samples, sink);
    for (const struct sample *sample; rc == 0 && !interrupt_signal && (sample = samples_next(samples));)
        sink->take(sink->context, sample);
    if (interrupt_signal) {
        char *path = shell_word(recording->path);
        rc = fail(err, -EINTR, "interrupted while naming the samples",
                  TEXT("they are kept: run `perf-java flame -i %s`", path));
        free(path);
    }
    samples_close(samples);
    return rc;
}
