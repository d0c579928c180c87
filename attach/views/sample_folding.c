#include "attach/views/sample_folding.h"

#include <sys/param.h>

#include "agent/shared/clock.h"
#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/views/holder_sums.h"
#include "attach/views/profile_jvms.h"
#include "attach/views/profile_pools.h"

#define EVENT_NAME_MAX 256

static uint32_t name_with_line(struct folder *folder, const struct frame *frame)
{
    uint64_t key = (uint64_t)frame->number << 32 | frame->line;
    if (hmgeti(folder->line_names, key) < 0) {
        char *name = must_format("%s:%u", frame->name, frame->line);
        hmput(folder->line_names, key, profile_name(folder->profile, name, strlen(name)));
        free(name);
    }
    return hmget(folder->line_names, key);
}

static uint32_t name_of(struct folder *folder, const struct frame *frame)
{
    if (folder->with_lines && frame->line)
        return name_with_line(folder, frame);
    while (arrlenu(folder->names) <= frame->number)
        arrput(folder->names, 0);
    if (!folder->names[frame->number])
        folder->names[frame->number] = 1 + profile_name(folder->profile, frame->name, strlen(frame->name));
    return folder->names[frame->number] - 1;
}

/* Only a new node can bring a new name, and the new nodes are at the leaf's end of the stack. */
static void note_sources(struct folder *folder, const struct frame *frames, size_t depth, size_t new_nodes)
{
    for (size_t i = 0; i < new_nodes && i < arrlenu(frames); i++) {
        uint32_t name = folder->frames[depth - 1 - i].name;
        if (!frames[i].line)
            continue;
        while (arrlenu(folder->profile->sources) <= name)
            arrput(folder->profile->sources, NULL);
        if (!folder->profile->sources[name])
            folder->profile->sources[name] = must_format("%s", frames[i].file);
    }
}

/* The part of a sample's weight that is left to chance. An object above the interval is nearly sure to be
 * sampled. */
static double grain_of(const struct sample *sample)
{
    double weight = (double)sample->weight;
    if (sample->recorded_event->unit == UNIT_MILLISECONDS)
        return fmin(weight, WAIT_GRAIN_MAX);
    bool has_interval = event_type_of(sample->event) == EVENT_ALLOC && sample->event->sample_period > 1;
    return has_interval ? fmin(weight, (double)sample->event->sample_period) : weight;
}

/* Keeps the means of period and grain up to date, each by weight. The sample is in the profile's totals. */
static void add_to_extent(struct profile *profile, enum side side, const struct sample *sample)
{
    struct extent *extent = &profile->extents[side];
    if (sample->state == STATE_IDLE || sample->weight == 0)
        return;
    double part = (double)sample->weight / (profile->totals[side] - profile->idle[side]);
    extent->grain += part * (grain_of(sample) - extent->grain);
    if (sample->recorded_event->unit == UNIT_SAMPLES)
        extent->period += part * ((double)sample->period - extent->period);
}

static uint32_t name_of_jvm(struct profile *profile, const char *label)
{
    size_t size = profile->is_comparison ? jvm_label_main_size(label) : 0;
    return profile_name(profile, label, size ? size : strlen(label));
}

static void append_holder(struct folder *folder, const struct sample *sample)
{
    struct holder_key holder = holder_key_of(folder->profile, sample);
    arrput(folder->frames, ((struct profile_frame){ holder.thread, KIND_HOLDER }));
    arrput(folder->frames, ((struct profile_frame){ holder.method, KIND_HOLDER, holder.state }));
}

static struct time_span span_of(const struct sample *sample)
{
    return sample->span.length ? sample->span : (struct time_span){ sample->time };
}

/* Returns its leaf. */
static uint32_t add_stack(struct folder *folder, const struct sample *sample)
{
    const struct frame *frames = sample_frames(sample);
    size_t roots = sample->jvm ? 2 : 1, depth = roots + arrlenu(frames);
    arrsetlen(folder->frames, depth);
    if (sample->jvm)
        folder->frames[0] = (struct profile_frame){ name_of_jvm(folder->profile, sample->jvm), FRAME_OTHER };
    folder->frames[roots - 1] = (struct profile_frame){
        profile_thread_name(folder->profile, sample->thread, thread_id_is_virtual(sample->tid)), FRAME_OTHER
    };
    for (size_t i = 0; i < arrlenu(frames); i++)
        folder->frames[depth - 1 - i] =
            (struct profile_frame){ name_of(folder, &frames[i]), frames[i].kind, frames[i].line };
    if (folder->profile->keeps_samples && folder->side == SIDE_MAIN && sample->holder_id)
        append_holder(folder, sample);
    size_t known = arrlenu(folder->profile->nodes);
    uint32_t group =
        sample->state | (sample->jvm ? GROUP_HAS_JVM : 0) | (sample->is_in_doubt ? GROUP_IS_IN_DOUBT : 0);
    uint32_t leaf = profile_add(folder->profile, folder->side, folder->frames, arrlenu(folder->frames),
                                (double)sample->weight, group, span_of(sample));
    if (folder->profile->keeps_samples)
        note_sources(folder, frames, depth, arrlenu(folder->profile->nodes) - known);
    else if (sample->is_in_doubt)
        folder->profile->sums[leaf].doubted[folder->side] += (float)sample->weight;
    return leaf;
}

/* For a profile that keeps samples, and a sample that has a stack_id and no holder. */
static void add_remembered(struct folder *folder, const struct sample *sample)
{
    size_t slot = sample->stack_id % STACK_MEMORY_SIZE;
    while (arrlenu(folder->stacks) <= slot)
        arrput(folder->stacks, (struct folded_stack){ 0 });
    struct folded_stack *known = &folder->stacks[slot];
    if (known->id == sample->stack_id && known->thread == sample->thread && known->state == sample->state)
        profile_keep(folder->profile, folder->side, known->leaf, (double)sample->weight, sample->state,
                     span_of(sample));
    else
        *known = (struct folded_stack){ sample->stack_id, sample->thread, sample->state,
                                        add_stack(folder, sample) };
}

static void fold(struct folder *folder, const struct sample *sample)
{
    doubt_add(&folder->profile->doubts[folder->side], sample);
    if (folder->profile->keeps_samples && sample->stack_id && !sample->holder_id)
        add_remembered(folder, sample);
    else
        add_stack(folder, sample);
    folder->profile->has_jvm_roots[folder->side] = sample->jvm != NULL;
    add_to_extent(folder->profile, folder->side, sample);
}

/* One recording can hold both "cpu-clock" and "cpu-clock:u", which between two recordings are the same. */
static bool is_free_for(const struct folder *main, const struct profile *profile, const char *name)
{
    for (size_t i = 0; i < arrlenu(main->others); i++)
        if (main->others[i].profile == profile)
            return false;
    return recorded_events_are_same(profile->abouts[SIDE_MAIN].event, name);
}

/* The other side of a comparison, or an earlier segment, may have begun the event's profile. */
static struct profile *profile_of(const struct folder *main, const struct recorded_event *event)
{
    struct profile **place = &main->profile->next_event;
    while (*place && !is_free_for(main, *place, event->name))
        place = &(*place)->next_event;
    if (!*place) {
        profile_init(*place = must_calloc(1, sizeof(**place)));
        (*place)->keeps_samples = true;
        (*place)->pools = main->profile->pools;
        (*place)->basis = main->profile->basis;
        (*place)->is_comparison = main->profile->is_comparison;
        recorded_event_describe(event, &(*place)->abouts[SIDE_MAIN]);
    }
    recorded_event_describe(event, &(*place)->abouts[main->side]);
    return *place;
}

void folder_begin(void *context, const struct recording *recording)
{
    struct folder *folder = context;
    const struct about_jvm *chosen = &folder->profile->chosen_jvm, *jvms = recording->about.jvms;
    for (size_t i = 0; chosen->main && i < arrlenu(jvms); i++)
        folder->has_chosen_pid |= jvms[i].pid == chosen->pid && strcmp(jvms[i].main, chosen->main) == 0;
}

void folder_take_segment(void *context, const struct recording *segment, struct time_span span)
{
    struct folder *folder = context;
    struct recorded_event *events = recorded_events_list(segment);
    for (size_t i = 0; i < arrlenu(events); i++)
        arrput(folder->covered, ((struct covered_time){ must_format("%s", events[i].name), span }));
    recorded_events_free(events);
}

/* jvm is NULL for another process. A base with only one JVM keeps it, whatever it runs. */
static bool is_left_out(const struct folder *folder, const struct about_jvm *jvm, bool is_of_several)
{
    const struct about_jvm *chosen = &folder->profile->chosen_jvm;
    if (folder->side == SIDE_MAIN || !chosen->main || !is_of_several)
        return false;
    return !jvm || strcmp(jvm->main, chosen->main) != 0 ||
           (folder->has_chosen_pid && jvm->pid != chosen->pid);
}

void folder_add(void *context, const struct sample *sample)
{
    struct folder *main = context, *folder = main;
    size_t position = sample->recorded_event->position;
    if (is_left_out(main, sample->process, sample->jvm))
        return;
    main->without_history += !sample->history && sample->ip.is_generated;
    main->unwalked += (sample->event->sample_type & PERF_SAMPLE_STACK_USER) != 0;
    if (!sample->is_main_event) {
        while (arrlenu(main->others) <= position)
            arrput(main->others, ((struct folder){ NULL, main->side, main->with_lines }));
        folder = &main->others[position];
        if (!folder->profile)
            folder->profile = profile_of(main, sample->recorded_event);
    }
    if (folder->side == SIDE_MAIN) {
        folder->profile->event_position = position;
        folder->profile->by_state[sample->state] += (double)sample->weight;
        if (folder->profile->sums_holders &&
            (sample->recorded_event->is_lock_of_wall || event_type_of(sample->event) == EVENT_LOCK))
            holder_sums_add(folder->profile, sample);
    }
    fold(folder, sample);
}

static char *event_name_of(const struct about *about)
{
    char escaped[EVENT_NAME_MAX + 1];
    escape_name(escaped, EVENT_NAME_MAX, about->event, strlen(about->event), ESCAPE_TEXT);
    return must_format("%s", escaped);
}

/* Whether the selection lasts until each of its JVMs has ended. A directory has no histories of its own. */
static bool ends_with_jvms(const struct folder *folder, const struct recording *recording)
{
    const struct selection *selection = &recording->selection;
    for (size_t i = 0; i < arrlenu(recording->histories); i++) {
        const struct about_jvm *jvm = &recording->about.jvms[recording->processes[i].about];
        bool is_selected = (!selection->jvm || jvm->pid == selection->jvm) &&
                           !is_left_out(folder, jvm, recording->is_of_several);
        if (is_selected && recording->histories[i].end != END_JVM_EXIT)
            return false;
    }
    return recording->histories && (!selection->to || selection->to >= recording->about.end);
}

/* The parts of a directory's selected time in which no segment has the event, as an stb array. */
static struct time_span *find_gaps(const struct folder *folder, const struct about *about)
{
    struct time_span *gaps = NULL;
    uint64_t covered_until = about->start;
    for (size_t i = 0; i < arrlenu(folder->covered); i++) {
        struct time_span span = folder->covered[i].span;
        if (!span.length || !recorded_events_are_same(folder->covered[i].event, about->event))
            continue;
        if (span.start > covered_until)
            arrput(gaps, ((struct time_span){ covered_until, span.start - covered_until }));
        covered_until = MAX(covered_until, span.start + span.length);
    }
    if (folder->covered && about->end > covered_until)
        arrput(gaps, ((struct time_span){ covered_until, about->end - covered_until }));
    return gaps;
}

/* The profile has its description by now. */
static void measure(struct profile *profile, const struct folder *folder, const struct recording *recording)
{
    struct extent *extent = &profile->extents[folder->side];
    struct time_span *gaps = find_gaps(folder, &profile->abouts[folder->side]);
    uint64_t length = recording_selected_length(recording);
    for (size_t i = 0; i < arrlenu(gaps); i++)
        length -= MIN(length, gaps[i].length);
    if (folder->side == SIDE_MAIN)
        profile->gaps = gaps;
    else
        arrfree(gaps);

    uint64_t from = recording->selection.from, to = recording->selection.to, start = recording->about.start,
             end = to && to < recording->about.end ? to : recording->about.end;
    extent->from = from > start ? (double)(from - start) / SECOND : 0;
    extent->to = end > start ? (double)(end - start) / SECOND : 0;
    extent->seconds = (double)length / SECOND;
    extent->ends_with_jvms = ends_with_jvms(folder, recording);
}

void folder_describe(struct folder *folder, const struct recording *recording)
{
    const struct about *about = &recording->about;
    folder->profile->events[folder->side] = event_name_of(about);
    folder->profile->units[folder->side] = about->unit;
    about_copy(&folder->profile->abouts[folder->side], about);
    measure(folder->profile, folder, recording);
    for (struct profile *other = folder->profile->next_event; other; other = other->next_event) {
        struct about own = other->abouts[folder->side], whole = *about;
        whole.event = own.event;
        whole.rate = own.rate;
        whole.unit = own.unit;
        about_copy(&other->abouts[folder->side], &whole);
        about_free(&own);
        other->events[folder->side] = event_name_of(&other->abouts[folder->side]);
        other->units[folder->side] = whole.unit;
        measure(other, folder, recording);
    }
    for (size_t i = 0; i < arrlenu(folder->covered); i++)
        free(folder->covered[i].event);
    arrfree(folder->covered);
}

static void free_names(struct folder *folder)
{
    arrfree(folder->names);
    hmfree(folder->line_names);
    arrfree(folder->frames);
    arrfree(folder->stacks);
}

void folder_free(struct folder *folder)
{
    for (size_t i = 0; i < arrlenu(folder->others); i++)
        free_names(&folder->others[i]);
    arrfree(folder->others);
    free_names(folder);
}
