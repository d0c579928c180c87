#include "attach/recording/report_copy.h"

#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/history/best_map.h"
#include "attach/recording/invented_range.h"
#include "attach/recording/jitdump.h"
#include "attach/recording/samples.h"

#define UNKNOWN_ALIAS ALIAS_START

struct copier {
    struct recording *recording;
    struct perf_writer writer;
    uint64_t next_alias;
    struct {
        const struct code *key;
        uint64_t value;
    } * aliases;
};

static void make_exact(struct copier *copier, struct symtab *map, const struct site *site)
{
    const struct code *code = site->code;
    if (!site->is_generated || !best_map_misnames(map, *site->address, code))
        return;
    if (!code) {
        *site->address = UNKNOWN_ALIAS;
        return;
    }
    uint64_t alias = hmget(copier->aliases, code);
    if (!alias) {
        alias = copier->next_alias;
        copier->next_alias += code->size;
        hmput(copier->aliases, code, alias);
        best_map_add(map, alias, code->size, load_names(code->load));
    }
    *site->address = alias + (*site->address - code->start);
}

static void make_sample_exact(struct copier *copier, const struct sample *sample)
{
    struct symtab *map = best_map_of(sample->history);
    make_exact(copier, map, &sample->ip);
    for (size_t i = 0; i < arrlenu(sample->sites); i++)
        if (sample->sites[i].address != sample->ip.address)
            make_exact(copier, map, &sample->sites[i]);
}

/* After --jitdump, perf.data names ELF files by their absolute paths, which a move has broken. */
static bool follow_move(struct copier *copier, const struct perf_event_header *record)
{
    static uint64_t buffer[PERF_RECORD_SIZE_MAX / 8];
    struct perf_event_header *out = (struct perf_event_header *)buffer;
    struct perf_mapping mapping;
    if (!perf_parse_mapping(record, &mapping) || !strstr(mapping.path, ".java/jit/jitted-"))
        return false;
    char *relative = must_format("%s.java/jit/%s", copier->recording->path, basename(mapping.path));
    char *path = realpath(relative, NULL);
    mapping.path = path;
    bool altered = path && perf_alter_mapping(record, &mapping, out);
    if (altered)
        perf_writer_add(&copier->writer, out, out->size);
    free(path);
    free(relative);
    return altered;
}

static void copy_other(void *context, const struct perf_event_header *record, size_t size)
{
    struct copier *copier = context;
    if (!follow_move(copier, record))
        perf_writer_add(&copier->writer, record, size);
    add_invented_range(&copier->writer, record);
}

int report_copy_write(struct recording *recording, int fd)
{
    struct copier copier = { recording, { .fd = fd, .header = &recording->perf.header }, UNKNOWN_ALIAS + 1 };
    for (size_t i = 0; i < arrlenu(recording->histories); i++)
        best_map_add(best_map_of(&recording->histories[i]), UNKNOWN_ALIAS, 1, UNKNOWN_CODE);

    char *jit_directory = jitdump_directory(recording->path);
    bool is_exact = access(jit_directory, F_OK) == 0;
    free(jit_directory);
    struct samples *samples = samples_open(recording);
    samples_pass_others(samples, copy_other, &copier);
    for (const struct sample *sample; (sample = samples_next(samples));) {
        if (sample->history && !is_exact)
            make_sample_exact(&copier, sample);
        perf_writer_add(&copier.writer, sample->record, sample->record->size);
    }
    samples_close(samples);
    hmfree(copier.aliases);
    return perf_writer_finish(&copier.writer);
}
