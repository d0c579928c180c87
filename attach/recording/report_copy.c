#include "attach/recording/report_copy.h"

#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/recording/invented_range.h"
#include "attach/recording/jitdump.h"

#define UNKNOWN_ALIAS ALIAS_START

struct copier {
    struct recording *recording;
    struct survey *survey;
    struct perf_writer writer;
    uint64_t next_alias;
    struct {
        const struct code *key;
        uint64_t value;
    } * aliases;
};

static void make_exact(struct copier *copier, struct history *history, uint64_t *address, uint64_t time)
{
    struct symtab *map = survey_map(copier->survey, copier->recording, history);
    const struct code *code = history_find(history, *address, time);
    if (!map_misnames(map, *address, code))
        return;
    if (!code) {
        *address = UNKNOWN_ALIAS;
        return;
    }
    uint64_t alias = hmget(copier->aliases, code);
    if (!alias) {
        alias = copier->next_alias;
        copier->next_alias += code->load->size;
        hmput(copier->aliases, code, alias);
        map_add_name(map, alias, code->load->size, load_names(code->load), 0);
    }
    *address = alias + (*address - code->load->start);
}

static void make_sample_exact(struct copier *copier, struct perf_sample *sample)
{
    struct history *history = recording_history(copier->recording, sample);
    if (history && sample->ip)
        make_exact(copier, history, sample->ip, sample->time);
    for (size_t i = 0; history && i < sample->chain_size; i++)
        make_exact(copier, history, &sample->chain[i], sample->time);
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

int exact_copy_write(struct recording *recording, struct survey *survey, int fd)
{
    struct copier copier = {
        recording, survey, { .fd = fd, .header = &recording->perf.header }, UNKNOWN_ALIAS + 1
    };
    for (size_t i = 0; i < survey->map_count; i++)
        map_add_name(&survey->maps[i], UNKNOWN_ALIAS, 1, UNKNOWN_CODE, 0);

    char *jit_directory = jitdump_directory(recording->path);
    bool is_exact = access(jit_directory, F_OK) == 0;
    free(jit_directory);
    perf_reader_rewind(&recording->perf);
    for (struct perf_event_header *record; (record = perf_reader_next(&recording->perf));) {
        struct perf_sample sample;
        if (!is_exact && perf_parse_sample(&recording->perf.header, record, &sample))
            make_sample_exact(&copier, &sample);
        if (!follow_move(&copier, record))
            perf_writer_add(&copier.writer, record, recording->perf.record_size);
        add_invented_range(&copier.writer, record);
    }
    hmfree(copier.aliases);
    return perf_writer_finish(&copier.writer);
}
