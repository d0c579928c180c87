#include "attach/views/pprof/pprof.h"

#include <ctype.h>

#include "attach/base/collections.h"
#include "attach/views/stable_name.h"

/* Any pprof file may come to be compared with another, so its names are the stable ones. */
static const char *name_of(struct pprof *pprof, const char *name)
{
    const char *known = hmget(pprof->known_names, name);
    if (!known) {
        char *stable = must_format("%s", name);
        make_name_stable(stable);
        known = pprof_tables_text(&pprof->tables, stable, false);
        free(stable);
        hmput(pprof->known_names, name, known);
    }
    return known;
}

static const char *text_of(struct pprof *pprof, const char *text, bool is_label)
{
    struct known_text **texts = is_label ? &pprof->known_labels : &pprof->known_files;
    const char *known = hmget(*texts, text);
    if (!known) {
        known = pprof_tables_text(&pprof->tables, text, is_label);
        hmput(*texts, text, known);
    }
    return known;
}

static uint64_t chain_of(struct pprof *pprof, const struct sample *sample)
{
    uint64_t chain = 0;
    const struct frame *frame = sample->frames + arrlen(sample->frames);
    for (size_t i = frame ? arrlenu(sample->sites) : 0; i-- > 0;) {
        uint64_t location = 0;
        for (const struct frame *first = frame - sample->sites[i].frame_count; frame > first;) {
            frame--;
            struct pprof_function_key function = { name_of(pprof, frame->name),
                                                   text_of(pprof, frame->file, false) };
            location = pprof_tables_location(&pprof->tables, location, function, frame->line);
        }
        chain = pprof_tables_chain(&pprof->tables, chain, location);
    }
    return chain;
}

static void begin(void *context, const struct recording *recording)
{
    struct pprof *pprof = context;
    pprof->tables.unit = recording->about.unit;
    pprof->tables.has_states = strcmp(recording->about.event, event_type_name(EVENT_WALL)) == 0;
}

static void add(void *context, const struct sample *sample)
{
    struct pprof *pprof = context;
    const struct about_jvm *jvm = sample->process;
    doubt_add(&pprof->doubt, sample);
    struct pprof_stack stack = { { text_of(pprof, jvm ? jvm->main : "", true),
                                   text_of(pprof, jvm ? jvm->container : "", true), sample->pid },
                                 thread_pools_add(&pprof->pools, sample->thread,
                                                  thread_id_is_virtual(sample->tid)),
                                 chain_of(pprof, sample),
                                 pprof->tables.has_states ? sample->state : STATE_RUNNING };
    pprof->tables.period = sample->period;
    pprof_samples_add(&pprof->samples, (struct pprof_sample){ stack, sample->weight, sample->period });
}

static void forget(void *context)
{
    struct pprof *pprof = context;
    hmfree(pprof->known_names);
    hmfree(pprof->known_files);
    hmfree(pprof->known_labels);
}

/* Pyroscope refuses a type with a dash, and its queries and Parca's are split at colons. */
static const char *type_of_event(struct pprof_tables *tables, const char *event)
{
    char *type = must_format("%s", event);
    for (char *at = type; *at; at++)
        if (!isascii(*at) || !isalnum((unsigned char)*at))
            *at = '_';
    const char *text = pprof_tables_text(tables, type, true);
    free(type);
    return text;
}

/* With the names that Go's own profiles have, by which other tools know them. */
static struct pprof_value_type value_type_of(struct pprof_tables *tables, const char *event)
{
    switch (tables->unit) {
    case UNIT_SAMPLES:
        return (struct pprof_value_type){ "cpu", "nanoseconds" };
    case UNIT_MILLISECONDS:
        return (struct pprof_value_type){ tables->has_states ? "wall" : "delay", "nanoseconds" };
    case UNIT_BYTES:
        return (struct pprof_value_type){ event_type_named(event) == EVENT_ALLOC ? "alloc_space"
                                                                                 : "inuse_space",
                                          "bytes" };
    default:
        return (struct pprof_value_type){ type_of_event(tables, event), "count" };
    }
}

/* Some threads came before their pool was large. */
static void merge_pools(struct pprof *pprof)
{
    struct pprof_sample *merged = NULL;
    for (size_t i = 0; i < hmlenu(pprof->samples); i++) {
        struct pprof_sample part = pprof->samples[i];
        part.key.thread = text_of(pprof, thread_pools_final_name(&pprof->pools, part.key.thread), true);
        pprof_samples_add(&merged, part);
    }
    hmfree(pprof->samples);
    pprof->samples = merged;
}

static void add_comment(struct pprof_tables *tables, const char *comment)
{
    const char *text = pprof_tables_text(tables, comment, false);
    arrput(tables->comments, text);
}

static void end(void *context, const struct recording *recording)
{
    struct pprof *pprof = context;
    struct pprof_tables *tables = &pprof->tables;
    const struct about *about = &recording->about;
    const struct selection *selection = &recording->selection;
    uint64_t from = selection->from > about->start ? selection->from : about->start,
             to = selection->to && selection->to < about->end ? selection->to : about->end;
    merge_pools(pprof);
    tables->period_type = tables->value_type = value_type_of(tables, about->event);
    if (tables->unit == UNIT_BYTES)
        tables->period_type.type = "space";
    if (tables->unit != UNIT_SAMPLES)
        tables->period = 1;
    tables->start = about->start_of_day ? (uint64_t)about->start_of_day + from - about->start : 0;
    tables->duration = to - from;
    tables->host = pprof_tables_text(tables, about->host, true);
    tables->program = pprof_tables_text(
        tables, arrlen(about->jvms) == 1 && *about->jvms->main ? about->jvms->main : "java", true);
    char doubt[TEXT_SIZE];
    if (*doubt_in_words(pprof->doubt, doubt))
        add_comment(tables, doubt);
    for (size_t i = 0; i < arrlenu(about->caveats); i++)
        add_comment(tables, about->caveats[i]);
}

struct sample_sink pprof_sink(struct pprof *pprof)
{
    return (struct sample_sink){ begin, add, end, pprof, forget };
}

void pprof_free(struct pprof *pprof)
{
    forget(pprof);
    pprof_tables_free(&pprof->tables);
    hmfree(pprof->samples);
    thread_pools_free(&pprof->pools);
}
