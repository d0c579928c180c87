#include "attach/recording/sample_counts.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"

/* Where code has to share addresses in a map, a sample in it weighs this much more than being a caller. */
#define LEAF_WEIGHT 1024

static void count_sample_of(struct code *code, uint64_t time, bool is_leaf)
{
    if (code->samples == 0 || time < code->first_sample)
        code->first_sample = time;
    code->samples += is_leaf ? LEAF_WEIGHT : 1;
}

static void count_stack(struct survey *survey, struct history *history, const struct perf_sample *sample,
                        uint64_t depth_limit)
{
    uint64_t *stack;
    size_t size = perf_sample_stack(sample, &stack), depth = 0;
    const struct code *outermost = NULL;
    for (size_t i = 0; i < size; i++) {
        if (perf_is_context(stack[i]))
            continue;
        struct code *code = history_find(history, stack[i], sample->time);
        if (code) {
            count_sample_of(code, sample->time, depth == 0);
            outermost = code;
        }
        depth++;
    }
    const char *root = outermost ? load_names(outermost->load) : "";
    if (outermost && outermost->load->kind == CODE_MARKER)
        ++*(strcmp(root, TRUNCATED_STACK) == 0 ? &survey->truncated : &survey->broken);
    else if (depth_limit && depth >= depth_limit)
        survey->too_deep++;
    else if (depth_limit && sample->chain && outermost && !strstr(root, "call_stub"))
        survey->broken++; /* Java code is only ever entered through that stub */
}

static void count_samples(struct survey *survey, struct recording *recording, uint64_t depth_limit)
{
    perf_reader_rewind(&recording->perf);
    for (struct perf_event_header *record; (record = perf_reader_next(&recording->perf));) {
        struct perf_sample sample;
        if (record->type == PERF_RECORD_LOST && record->size >= 3 * sizeof(uint64_t))
            survey->lost += ((const uint64_t *)record)[2];
        if (!perf_parse_sample(&recording->perf.header, record, &sample))
            continue;
        survey->samples++;
        struct history *history = recording_history(recording, &sample);
        bool named = history && sample.ip && history_find(history, *sample.ip, sample.time);
        survey->named += named;
        survey->generated +=
            named || (sample.ip && recording_is_generated(recording, sample.pid, *sample.ip));
        if (history)
            count_stack(survey, history, &sample, depth_limit);
    }
}

void map_add_name(struct symtab *map, uint64_t start, uint64_t size, const char *name, uint64_t replay)
{
    char escaped[JAVA_NAME_MAX + 1];
    symtab_insert_stub(map, start, size, escaped,
                       escape_name(escaped, JAVA_NAME_MAX, name, strlen(name), ESCAPE_TEXT), replay);
}

static int compare_samples(const void *a, const void *b)
{
    const struct code *first = *(struct code *const *)a, *second = *(struct code *const *)b;
    return first->samples == second->samples ? COMPARE(first, second)
                                             : COMPARE(first->samples, second->samples);
}

/* The most sampled code goes in last, and so keeps its addresses. Without samples, the latest does. */
static void build_map(struct symtab *map, struct history *history)
{
    struct code **codes = NULL;
    for (size_t i = 0; i < arrlenu(history->codes); i++)
        arrput(codes, &history->codes[i]);
    arrsort(codes, compare_samples);
    symtab_init(map, SIZE_MAX);
    for (int blobs = 1; blobs >= 0; blobs--) {
        for (size_t i = 0; i < arrlenu(codes); i++) {
            const struct wire_load *load = codes[i]->load;
            /* Replayed stubs nest, so they all go in first; the smaller one wins, whichever comes first. */
            if ((load->kind == CODE_STUB && load->replayed) == blobs)
                map_add_name(map, load->start, load->size, load_names(load), (uint64_t)blobs);
        }
    }
    arrfree(codes);
}

bool map_misnames(struct symtab *map, uint64_t address, const struct code *code)
{
    const struct symbol *symbol = symtab_symbol_at(map, address);
    if (!symbol || !code)
        return symbol || code;
    const char *name = load_names(code->load);
    return strncmp(name, symbol->name, symbol->size) != 0 || name[symbol->size] != '\0';
}

static void count_misnamed(struct survey *survey, struct recording *recording)
{
    perf_reader_rewind(&recording->perf);
    for (struct perf_event_header *record; (record = perf_reader_next(&recording->perf));) {
        struct perf_sample sample;
        struct history *history = perf_parse_sample(&recording->perf.header, record, &sample)
                                      ? recording_history(recording, &sample)
                                      : NULL;
        if (history && sample.ip)
            survey->misnamed += map_misnames(survey_map(survey, recording, history), *sample.ip,
                                             history_find(history, *sample.ip, sample.time));
    }
}

void survey_take(struct survey *survey, struct recording *recording, uint64_t depth_limit)
{
    *survey = (struct survey){ .map_count = arrlenu(recording->histories) };
    count_samples(survey, recording, depth_limit);
    survey->maps = must_calloc(survey->map_count, sizeof(*survey->maps));
    for (size_t i = 0; i < survey->map_count; i++)
        build_map(&survey->maps[i], &recording->histories[i]);
    count_misnamed(survey, recording);
}

struct symtab *survey_map(const struct survey *survey, const struct recording *recording,
                          const struct history *history)
{
    return &survey->maps[history - recording->histories];
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->map_count; i++)
        symtab_clear(&survey->maps[i]);
    free(survey->maps);
}
