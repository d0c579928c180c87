#include "attach/views/jfr/jfr.h"

#include <inttypes.h>
#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/base/output_file.h"
#include "attach/query/doubt.h"
#include "attach/views/jfr/timeline.h"
#include "attach/views/jfr/waits.h"

struct jfr {
    const char *path, *selection;
    size_t chunk_size;
    struct output_file out;
    bool is_open;
    struct error open_error;
    int write_status;

    struct jfr_chunk chunk;
    struct jfr_constants constants;
    struct jfr_waits waits;
    uint64_t latest, end; /* the times of the latest sample so far, and of the recording's end */

    bool is_of_one_jvm, has_samples;
    char *clock; /* whose samples are execution samples: the main event, or else the first clock that comes */
    uint32_t pause_count;
    struct doubt doubt; /* of the execution samples */
};

struct jfr *jfr_create(const char *path, const char *selection, size_t chunk_size)
{
    struct jfr *jfr = must_calloc(1, sizeof(*jfr));
    jfr->path = path;
    jfr->selection = selection;
    jfr->chunk_size = chunk_size;
    return jfr;
}

static bool has_failed(const struct jfr *jfr)
{
    return !jfr->is_open || jfr->write_status < 0;
}

/* Each chunk begins where the last has ended, as readers take a gap for a time without recording. */
static void end_chunk(void *context)
{
    struct jfr *jfr = context;
    uint64_t end = MAX(MIN(jfr->latest, jfr->end), jfr->chunk.start);
    jfr_waits_move_to(&jfr->waits, &jfr->chunk);
    if (!has_failed(jfr))
        jfr->write_status = jfr_chunk_write(&jfr->chunk, end, jfr->out.file.fd);
    jfr_chunk_clear(&jfr->chunk, end);
    jfr_constants_begin_chunk(&jfr->constants);
}

/* Ids hold for one chunk, so this comes before any is looked up. False if there is no use in going on. */
static bool make_room(struct jfr *jfr)
{
    if (jfr_chunk_size(&jfr->chunk) + jfr_waits_size(&jfr->waits) > jfr->chunk_size)
        end_chunk(jfr);
    return !has_failed(jfr);
}

static void begin(void *context, const struct recording *recording)
{
    struct jfr *jfr = context;
    const struct about *about = &recording->about;
    pid_t chosen = recording->selection.jvm;
    uint64_t start = MAX(about->start, recording->selection.from);
    jfr->is_open = output_open(&jfr->out, jfr->path, 0666, &jfr->open_error) == 0;
    jfr->end = MAX(recording->selection.to ? MIN(about->end, recording->selection.to) : about->end, start);
    jfr->is_of_one_jvm = chosen || arrlen(about->jvms) <= 1;
    jfr->clock = about->unit == UNIT_SAMPLES ? must_format("%s", about->event) : NULL;
    jfr_chunk_init(&jfr->chunk, start, about->start_of_day + (int64_t)(start - about->start));
    jfr_constants_init(&jfr->constants, &jfr->chunk);
    jfr_constants_begin_chunk(&jfr->constants);
    jfr_chunk_add_event(
        &jfr->chunk, JFR_RECORDING,
        JFR_VALUES({ start }, { jfr->end - start }, { .text = about->host }, { .text = jfr->selection }));
    for (const struct about_jvm *jvm = about->jvms; jvm && jvm < about->jvms + arrlen(about->jvms); jvm++)
        if (!chosen || jvm->pid == chosen)
            jfr_chunk_add_event(&jfr->chunk, JFR_JVM_INFORMATION,
                                JFR_VALUES({ start }, { .text = "" }, { .text = jvm->jdk }, { .text = "" },
                                           { .text = jvm->main }, { JFR_UNKNOWN_LONG },
                                           { (uint64_t)jvm->pid }, { .text = jvm->container }));
}

/* An execution sample has no weight, so only a clock's can be one. A second clock would count all time twice.
 */
static bool is_execution_sample(struct jfr *jfr, const struct sample *sample)
{
    const struct recorded_event *event = sample->recorded_event;
    if (event->unit != UNIT_SAMPLES)
        return false;
    if (!jfr->clock)
        jfr->clock = must_format("%s", event->name);
    return recorded_events_are_same(jfr->clock, event->name);
}

static void add_kernel_sample(struct jfr *jfr, const struct sample *sample, struct jfr_sample_ids ids)
{
    static const char runnable[] = "STATE_RUNNABLE";
    struct jfr_chunk *chunk = &jfr->chunk;
    if (!is_execution_sample(jfr, sample)) {
        jfr_chunk_add_event(chunk, JFR_PERF_SAMPLE,
                            JFR_VALUES({ sample->time }, { ids.thread }, { ids.stack },
                                       { jfr_symbol(chunk, sample->recorded_event->name) },
                                       { sample->weight }));
        return;
    }
    if (jfr->doubt.total == 0) /* it is the first */
        jfr_chunk_add_event(chunk, JFR_ACTIVE_SETTING,
                            JFR_VALUES({ chunk->start }, { JFR_EXECUTION_SAMPLE }, { .text = "period" },
                                       { .text = TEXT("%" PRIu64 " ns", sample->period) }));
    uint32_t state =
        jfr_chunk_add_constant(chunk, JFR_THREAD_STATE, runnable, JFR_VALUES({ .text = runnable }));
    jfr_chunk_add_event(chunk, JFR_EXECUTION_SAMPLE,
                        JFR_VALUES({ sample->time }, { ids.thread }, { ids.stack }, { state }));
    doubt_add(&jfr->doubt, sample);
}

static uint64_t start_of(const struct sample *sample)
{
    return sample->span.length ? sample->span.start : sample->time;
}

static uint64_t wait_length_of(const struct sample *sample)
{
    return sample->wait.length ? sample->wait.length : JFR_UNKNOWN_LONG;
}

static void add_wall_sample(struct jfr *jfr, const struct sample *sample, struct jfr_sample_ids ids)
{
    jfr_chunk_add_event(&jfr->chunk, JFR_WALL_SAMPLE,
                        JFR_VALUES({ start_of(sample) }, { sample->span.length }, { ids.thread },
                                   { ids.stack }, { ids.class }, { sample->weight },
                                   { wait_length_of(sample) },
                                   { jfr_symbol(&jfr->chunk, sample_state_name(sample->state)) }));
    jfr_waits_add_wall(&jfr->waits, &jfr->constants, sample, ids.thread);
}

static void add_lock_sample(struct jfr *jfr, const struct sample *sample, struct jfr_sample_ids ids)
{
    const struct holder *holder = sample_holder(sample);
    uint32_t kind = 0, stack = 0;
    if (holder) {
        ids.holder = jfr_thread(&jfr->constants, sample, sample->holder_id, holder->thread);
        kind = jfr_symbol(&jfr->chunk, sample_state_name(holder->state));
        stack = jfr_stack(&jfr->constants, holder->frames, arrlenu(holder->frames));
    }
    jfr_chunk_add_event(&jfr->chunk, JFR_LOCK_SAMPLE,
                        JFR_VALUES({ start_of(sample) }, { sample->span.length }, { ids.thread },
                                   { ids.stack }, { ids.class }, { sample->weight },
                                   { wait_length_of(sample) }, { ids.holder }, { kind }, { stack }));
    jfr_waits_add_lock(&jfr->waits, sample, ids);
}

static void take_sample(void *context, const struct sample *sample)
{
    struct jfr *jfr = context;
    jfr->has_samples = true;
    if (!make_room(jfr))
        return;
    jfr->latest = MAX(jfr->latest, sample->time);
    /* The class of an object or of a lock is a frame to us, and a field to JFR. */
    const struct frame *frames = sample->frames;
    bool has_class = arrlen(frames) > 0 && frames->kind == FRAME_CLASS;
    struct jfr_sample_ids ids = { jfr_thread(&jfr->constants, sample, sample->tid, sample->thread),
                                  jfr_stack(&jfr->constants, has_class ? frames + 1 : frames,
                                            arrlenu(frames) - has_class),
                                  has_class ? jfr_class(&jfr->chunk, frames->name) : 0 };
    enum event_type type =
        sample->recorded_event->is_lock_of_wall ? EVENT_LOCK : event_type_of(sample->event);
    switch (type) {
    case EVENT_WALL:
        add_wall_sample(jfr, sample, ids);
        break;
    case EVENT_LOCK:
        add_lock_sample(jfr, sample, ids);
        break;
    case EVENT_ALLOC:
    case EVENT_LIVE:
        jfr_chunk_add_event(
            &jfr->chunk, type == EVENT_LIVE ? JFR_LIVE_SAMPLE : JFR_ALLOCATION_SAMPLE,
            JFR_VALUES({ sample->time }, { ids.thread }, { ids.stack }, { ids.class }, { sample->weight }));
        break;
    case EVENT_NATIVEMEM:
        jfr_chunk_add_event(&jfr->chunk, JFR_NATIVE_MEMORY_SAMPLE,
                            JFR_VALUES({ sample->time }, { ids.thread }, { ids.stack }, { sample->weight }));
        break;
    case EVENT_KERNEL:
    case EVENT_TYPE_COUNT:
        add_kernel_sample(jfr, sample, ids);
    }
}

static void take_pause(void *context, const struct selected_pause *pause)
{
    struct jfr *jfr = context;
    if (make_room(jfr))
        jfr_add_pause(&jfr->constants, pause, ++jfr->pause_count);
}

static void take_reading(void *context, const struct gauge_reading *reading)
{
    struct jfr *jfr = context;
    if (make_room(jfr))
        jfr_add_reading(&jfr->chunk, reading, jfr->is_of_one_jvm);
}

static void add_caveat(struct jfr *jfr, const char *text)
{
    jfr_chunk_add_event(&jfr->chunk, JFR_CAVEAT, JFR_VALUES({ jfr->end }, { .text = text }));
}

static void end(void *context, const struct recording *recording)
{
    struct jfr *jfr = context;
    char doubt[TEXT_SIZE];
    for (size_t i = 0; i < arrlenu(recording->about.caveats); i++)
        add_caveat(jfr, recording->about.caveats[i]);
    if (*doubt_in_words(jfr->doubt, doubt))
        add_caveat(jfr, TEXT("of the execution samples, %s", doubt));
    jfr->latest = jfr->end;
    end_chunk(jfr);
}

struct sample_sink jfr_sink(struct jfr *jfr)
{
    return (struct sample_sink){ begin, take_sample, end, jfr, end_chunk, take_pause, take_reading };
}

bool jfr_has_samples(const struct jfr *jfr)
{
    return jfr->has_samples;
}

int jfr_finish(struct jfr *jfr, struct error *err)
{
    if (!jfr->is_open)
        return fail(err, jfr->open_error.code, jfr->open_error.cause, jfr->open_error.remedy);
    jfr->is_open = false;
    return output_finish(&jfr->out, jfr->write_status, err);
}

void jfr_free(struct jfr *jfr)
{
    if (jfr->is_open)
        output_abandon(&jfr->out);
    jfr_waits_free(&jfr->waits);
    jfr_constants_free(&jfr->constants);
    jfr_chunk_free(&jfr->chunk);
    free(jfr->clock);
    free(jfr);
}
