#include "attach/recording/samples.h"

#include "attach/base/collections.h"
#include "attach/recording/frame_names.h"
#include "attach/recording/thread_names.h"

struct samples {
    struct recording *recording;
    struct thread_names threads;
    struct frame_names names;
    bool is_named;
    other_record_handler *take_other;
    void *context;
    struct sample current;
};

struct samples *samples_open(struct recording *recording)
{
    struct samples *samples = must_calloc(1, sizeof(*samples));
    samples->recording = recording;
    thread_names_init(&samples->threads, &recording->side);
    perf_reader_rewind(&recording->perf);
    return samples;
}

void samples_close(struct samples *samples)
{
    thread_names_free(&samples->threads);
    frame_names_free(&samples->names);
    arrfree(samples->current.sites);
    arrfree(samples->current.frames);
    free(samples);
}

/* perf names all the native addresses in one run, so they are gathered first. */
int samples_name_frames(struct samples *samples, struct error *err)
{
    frame_names_init(&samples->names, samples->recording);
    for (const struct sample *sample; (sample = samples_next(samples));)
        frame_names_expect(&samples->names, sample);
    perf_reader_rewind(&samples->recording->perf);
    int rc = frame_names_prepare(&samples->names, err);
    samples->is_named = rc == 0;
    return rc;
}

void samples_pass_others(struct samples *samples, other_record_handler *take, void *context)
{
    samples->take_other = take;
    samples->context = context;
}

static struct history *history_of(struct recording *recording, const struct perf_sample *sample)
{
    for (size_t i = 0; sample->attr->use_clockid && i < arrlenu(recording->histories); i++) {
        struct history *history = &recording->histories[i];
        if (history->head.pid == sample->pid && history_covers(history, sample->time))
            return history;
    }
    return NULL;
}

static struct site site_at(struct samples *samples, uint64_t *address, bool in_kernel, bool is_caller)
{
    const struct sample *sample = &samples->current;
    struct site site = { address, .in_kernel = in_kernel, .is_caller = is_caller };
    if (!address || in_kernel)
        return site;
    site.code = sample->history ? history_find(sample->history, *address, sample->time) : NULL;
    site.is_generated =
        site.code || side_records_is_generated(&samples->recording->side, sample->pid, *address);
    return site;
}

static void find_sites(struct samples *samples, const struct perf_sample *fields)
{
    struct sample *sample = &samples->current;
    bool in_kernel = (sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
         is_caller = false;
    sample->ip = site_at(samples, fields->ip, in_kernel, false);
    uint64_t *stack;
    size_t size = perf_sample_stack(fields, &stack);
    for (size_t i = 0; i < size; i++) {
        if (perf_is_context(stack[i]))
            in_kernel = stack[i] == (uint64_t)PERF_CONTEXT_KERNEL;
        else
            arrput(sample->sites, site_at(samples, &stack[i], in_kernel, is_caller));
        is_caller = !perf_is_context(stack[i]);
    }
}

struct sample *samples_next(struct samples *samples)
{
    struct perf_reader *reader = &samples->recording->perf;
    struct perf_event_header *record;
    struct perf_sample fields;
    while ((record = perf_reader_next(reader)) && !perf_parse_sample(&reader->header, record, &fields))
        if (samples->take_other)
            samples->take_other(samples->context, record, reader->record_size);
    if (!record)
        return NULL;

    struct sample *sample = &samples->current;
    arrclear(sample->sites);
    arrclear(sample->frames);
    *sample = (struct sample){
        .time = fields.time,
        .pid = fields.pid,
        .tid = fields.tid,
        .thread = thread_name_at(&samples->threads, fields.tid, fields.time),
        .event = fields.attr,
        .weight = 1,
        .record = record,
        .history = history_of(samples->recording, &fields),
        .has_chain = fields.chain != NULL,
        .sites = sample->sites,
        .frames = sample->frames,
    };
    find_sites(samples, &fields);
    if (samples->is_named)
        frame_names_add(&samples->names, sample);
    return sample;
}
