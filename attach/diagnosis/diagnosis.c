#include "attach/diagnosis/diagnosis.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/diagnosis/judgement.h"

struct diagnosis {
    struct stack_reader names;
    struct bins bins;
    struct about about;
    uint64_t origin;
    bool is_partial;
    struct {
        pid_t key;
        struct evidence *value;
    } * jvms;
    struct {
        const char *key; /* as a sample has it */
        const char *value;
    } * thread_names;
    struct read_stack {
        uint64_t id;
        enum sample_state state;
        bool is_virtual;
        struct place place;
    } * stacks; /* an stb array; see STACK_MEMORY_SIZE */
    struct verdict *verdicts;
};

struct diagnosis *diagnosis_create(void)
{
    struct diagnosis *diagnosis = must_calloc(1, sizeof(*diagnosis));
    diagnosis->bins = bins_between(0, 0);
    return diagnosis;
}

static struct evidence *evidence_of(struct diagnosis *diagnosis, pid_t pid)
{
    struct evidence *evidence = hmget(diagnosis->jvms, pid);
    if (!evidence) {
        evidence = must_calloc(1, sizeof(*evidence));
        *evidence =
            (struct evidence){ pid, diagnosis->bins, &diagnosis->names, .is_partial = diagnosis->is_partial };
        hmput(diagnosis->jvms, pid, evidence);
    }
    return evidence;
}

static void begin(void *context, const struct recording *recording)
{
    struct diagnosis *diagnosis = context;
    const struct selection *selection = &recording->selection;
    diagnosis->is_partial = selection->thread || selection->frames || selection->long_waits;
    diagnosis->bins = bins_between(MAX(recording->about.start, selection->from),
                                   MIN(recording->about.end, selection->to ? selection->to : UINT64_MAX));
}

static void forget(void *context)
{
    struct diagnosis *diagnosis = context;
    stack_reader_forget(&diagnosis->names);
    hmfree(diagnosis->thread_names);
    arrfree(diagnosis->stacks);
}

static void end(void *context, const struct recording *recording)
{
    struct diagnosis *diagnosis = context;
    about_free(&diagnosis->about);
    about_copy(&diagnosis->about, &recording->about);
    diagnosis->origin = recording->origin ? recording->origin : recording->about.start;
    forget(diagnosis);
}

const struct about *diagnosis_about(const struct diagnosis *diagnosis)
{
    return &diagnosis->about;
}

uint64_t diagnosis_origin(const struct diagnosis *diagnosis)
{
    return diagnosis->origin;
}

static const char *intern_thread(struct diagnosis *diagnosis, const char *thread)
{
    const char *name = hmget(diagnosis->thread_names, thread);
    if (!name) {
        name = stack_reader_intern(&diagnosis->names, thread);
        hmput(diagnosis->thread_names, thread, name);
    }
    return name;
}

static struct observation observe(struct diagnosis *diagnosis, pid_t tid, const char *thread,
                                  enum sample_state state, const struct frame *frames)
{
    return (
        struct observation){ tid, intern_thread(diagnosis, thread), state,
                             stack_reader_read(&diagnosis->names, frames, state, thread_id_is_virtual(tid)) };
}

static struct place place_of(struct diagnosis *diagnosis, const struct sample *sample,
                             enum sample_state state)
{
    struct stack_reader *reader = &diagnosis->names;
    bool is_virtual = thread_id_is_virtual(sample->tid);
    /* Most samples are of idle threads, whose stacks do not matter. */
    if (state == STATE_IDLE || !sample->stack_id)
        return stack_reader_read(reader, state == STATE_IDLE ? NULL : sample->frames, state, is_virtual);
    size_t slot = sample->stack_id % STACK_MEMORY_SIZE;
    while (arrlenu(diagnosis->stacks) <= slot)
        arrput(diagnosis->stacks, (struct read_stack){ 0 });
    struct read_stack *known = &diagnosis->stacks[slot];
    if (known->id != sample->stack_id || known->state != state || known->is_virtual != is_virtual)
        *known = (struct read_stack){ sample->stack_id, state, is_virtual,
                                      stack_reader_read(reader, sample_frames(sample), state, is_virtual) };
    return known->place;
}

/* Wall holds the time of cpu and of lock too, so those count only without it. */
static bool is_needed(struct evidence *evidence, const struct sample *sample, enum event_type event)
{
    if (event == EVENT_KERNEL && !perf_is_clock(sample->event))
        return false;
    if (event == EVENT_WALL && !evidence->has_event[EVENT_WALL])
        evidence_drop_time(evidence);
    evidence->has_event[event] = true;
    evidence->has_wait_kinds |= event_has_wait_fields(sample->event);
    return event == EVENT_WALL || event == EVENT_ALLOC ||
           (!evidence->has_event[EVENT_WALL] && (event == EVENT_KERNEL || event == EVENT_LOCK));
}

static void take(void *context, const struct sample *sample)
{
    struct diagnosis *diagnosis = context;
    struct evidence *evidence = evidence_of(diagnosis, sample->pid);
    enum event_type event =
        sample->recorded_event->is_lock_of_wall ? EVENT_LOCK : event_type_of(sample->event);
    if (!is_needed(evidence, sample, event))
        return;
    enum sample_state state = event == EVENT_LOCK ? STATE_LOCK : sample->state;
    struct timed_observation seen = {
        { sample->tid, intern_thread(diagnosis, sample->thread), state, place_of(diagnosis, sample, state) },
        .time = sample->time,
        sample->span,
        sample->wait,
        event == EVENT_KERNEL ? (double)sample->period / MILLISECOND : (double)sample->weight
    };
    if (event == EVENT_ALLOC)
        seen.own.place.activity = ACTIVITY_ALLOCATING;
    if (place_calls_backend(&seen.own.place))
        seen.path = stack_reader_read_path(&diagnosis->names, sample_frames(sample));
    /* Versions 3 and 4 have no spans. A sample of theirs stands for the time before it. */
    if (!seen.span.length) {
        uint64_t length = event == EVENT_WALL || event == EVENT_LOCK ? sample->weight * MILLISECOND : 0;
        seen.span.length = MIN(length, sample->time);
        seen.span.start = sample->time - seen.span.length;
    }
    const struct holder *holder = sample_holder(sample);
    if (holder) {
        seen.holder = observe(diagnosis, sample->holder_id, holder->thread, holder->state, holder->frames);
        /* Threads that take turns to wait for work, as on one queue or socket, lose nothing. */
        if (holder->state == STATE_IDLE && seen.own.place.duty == DUTY_LOOP && !seen.own.place.is_deep)
            seen.own.place.activity = ACTIVITY_REST;
    }
    evidence_add(evidence, &seen);
}

bool pause_is_collection(const char *operation, const char *cause)
{
    static const char *const patterns[] = { "*Collect*", "*GC*", "G1*", "[ZX][A-Z]*", "Shenandoah*", "CMS*" };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], operation, 0) == 0)
            return true;
    return *cause && strcmp(cause, "No GC") != 0;
}

static void take_pause(void *context, const struct selected_pause *selected)
{
    struct diagnosis *diagnosis = context;
    const struct jvm_pause *pause = &selected->pause;
    const char *operation = stack_reader_intern(&diagnosis->names, pause->operation ? pause->operation : ""),
               *cause = stack_reader_intern(&diagnosis->names, pause->cause ? pause->cause : "");
    struct pause_note note = { { { pause->asked, pause->ended - pause->asked },
                                 pause->reached - pause->asked,
                                 operation,
                                 cause,
                                 .count = MAX(pause->count, 1),
                                 pause_is_collection(operation, cause),
                                 pause->is_coarse } };
    if (selected->late) {
        note.late =
            observe(diagnosis, pause->late.id, selected->late->thread, STATE_RUNNING, selected->late->frames);
        note.seen.late_thread = note.late.thread;
        note.seen.late_method = note.late.place.method;
    }
    struct evidence *evidence = evidence_of(diagnosis, pause->pid);
    arrput(evidence->pauses, note);
}

static void take_reading(void *diagnosis, const struct gauge_reading *reading)
{
    evidence_add_reading(evidence_of(diagnosis, reading->pid), reading);
}

struct sample_sink diagnosis_sink(struct diagnosis *diagnosis)
{
    return (struct sample_sink){ begin,  take,       end,          diagnosis,
                                 forget, take_pause, take_reading, .asks_for_frames = true };
}

static double worst_loss(const struct verdict *verdict)
{
    double worst = 0;
    for (size_t i = 0; i < arrlenu(verdict->findings); i++)
        worst = MAX(worst, verdict->findings[i].lost_ms);
    return worst;
}

static int compare_verdicts(const void *a, const void *b)
{
    const struct verdict *first = a, *second = b;
    int order = COMPARE(worst_loss(second), worst_loss(first));
    return order ? order : COMPARE(first->jvm.pid, second->jvm.pid);
}

const struct verdict *diagnosis_conclude(struct diagnosis *diagnosis)
{
    static char unknown[] = "";
    const struct about_jvm *jvms = diagnosis->about.jvms;
    for (size_t i = 0; i < hmlenu(diagnosis->jvms); i++) {
        struct evidence *evidence = diagnosis->jvms[i].value;
        evidence->has_timeline = diagnosis->about.has_timeline;
        /* A recording of plain perf does not say which of its processes are JVMs. */
        struct about_jvm jvm = { arrlen(jvms) > 0 ? 0 : evidence->pid, unknown, unknown, unknown };
        for (size_t j = 0; j < arrlenu(jvms); j++)
            if (jvms[j].pid == evidence->pid)
                jvm = jvms[j];
        if (!jvm.pid || !evidence->last_time)
            continue;
        arrput(diagnosis->verdicts, judge_evidence(evidence));
        arrlast(diagnosis->verdicts).jvm = jvm;
    }
    arrsort(diagnosis->verdicts, compare_verdicts);
    return diagnosis->verdicts;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    for (size_t i = 0; i < arrlenu(diagnosis->verdicts); i++)
        verdict_free(&diagnosis->verdicts[i]);
    for (size_t i = 0; i < hmlenu(diagnosis->jvms); i++) {
        evidence_free(diagnosis->jvms[i].value);
        free(diagnosis->jvms[i].value);
    }
    arrfree(diagnosis->verdicts);
    hmfree(diagnosis->jvms);
    hmfree(diagnosis->thread_names);
    arrfree(diagnosis->stacks);
    about_free(&diagnosis->about);
    stack_reader_free(&diagnosis->names);
    free(diagnosis);
}
