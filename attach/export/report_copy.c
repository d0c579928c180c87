#include "attach/export/report_copy.h"

#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/export/jitdump.h"
#include "attach/history/best_map.h"
#include "attach/recording/invented_range.h"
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
    uint64_t **name_aliases; /* for each history an stb array, by a frame's number; 0 for none yet */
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

/* perf sums by symbol, so all frames with one name get one address, however they ran. */
static uint64_t alias_of_name(struct copier *copier, struct history *history, const struct frame *frame)
{
    uint64_t **aliases = &copier->name_aliases[history - copier->recording->histories];
    while (arrlenu(*aliases) <= frame->number)
        arrput(*aliases, 0);
    if (!(*aliases)[frame->number]) {
        (*aliases)[frame->number] = copier->next_alias++;
        best_map_add(best_map_of(history), (*aliases)[frame->number], 1, frame->name);
    }
    return (*aliases)[frame->number];
}

/* Writes the sample with an entry in its chain for each Java frame. A record has room for about 8,000. */
static void copy_with_inlined_frames(struct copier *copier, const struct sample *sample)
{
    static uint64_t buffer[PERF_RECORD_SIZE_MAX / 8];
    struct perf_sample fields;
    perf_parse_sample(&copier->recording->perf.header, sample->record, &fields);
    const struct site *site = sample->sites, *end = site + arrlen(sample->sites);
    const struct frame *frame = sample->frames;
    if (sample->ip.is_generated && site < end && *site->address == *fields.ip)
        *fields.ip = alias_of_name(copier, sample->history, frame);
    else if (fields.ip)
        make_exact(copier, best_map_of(sample->history), &sample->ip);
    if (!fields.chain || fields.chain_size <= 1) {
        perf_writer_add(&copier->writer, sample->record, sample->record->size);
        return;
    }

    const char *rest = (const char *)(fields.chain + fields.chain_size);
    size_t rest_size = (size_t)((const char *)sample->record + sample->record->size - rest);
    uint64_t *chain =
        mempcpy(buffer, sample->record, (size_t)((char *)fields.chain - (char *)sample->record));
    uint64_t *out = chain, *limit = buffer + COUNT_OF(buffer) - (rest_size + 7) / 8;
    for (const uint64_t *entry = fields.chain; entry < fields.chain + fields.chain_size && out < limit;
         entry++) {
        bool is_site = site < end && site->address == entry;
        if (!is_site || !site->is_generated)
            *out++ = *entry;
        for (uint32_t i = 0; is_site && site->is_generated && i < site->frame_count && out < limit; i++)
            *out++ = alias_of_name(copier, sample->history, frame + i);
        if (is_site)
            frame += site++->frame_count;
    }
    chain[-1] = (uint64_t)(out - chain);
    struct perf_event_header *record = (struct perf_event_header *)buffer;
    record->size = (uint16_t)((char *)mempcpy(out, rest, rest_size) - (char *)buffer);
    perf_writer_add(&copier->writer, record, record->size);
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

int report_copy_write(struct recording *recording, bool with_inlined, int fd, struct error *err)
{
    size_t history_count = arrlenu(recording->histories);
    struct copier copier = { recording,
                             { .fd = fd, .header = &recording->perf.header },
                             UNKNOWN_ALIAS + 1,
                             .name_aliases = must_calloc(history_count, sizeof(*copier.name_aliases)) };
    for (size_t i = 0; i < history_count; i++)
        best_map_add(best_map_of(&recording->histories[i]), UNKNOWN_ALIAS, 1, UNKNOWN_CODE);

    char *jit_directory = jitdump_directory(recording->path);
    bool is_exact = access(jit_directory, F_OK) == 0;
    free(jit_directory);
    struct samples *samples = samples_open(recording);
    int rc = with_inlined && !is_exact ? samples_name(samples, err) : 0;
    samples_pass_others(samples, copy_other, &copier);
    for (const struct sample *sample; rc == 0 && (sample = samples_next(samples));) {
        bool needs_names = sample->history && !is_exact;
        if (needs_names && with_inlined) {
            copy_with_inlined_frames(&copier, sample);
            continue;
        }
        if (needs_names)
            make_sample_exact(&copier, sample);
        perf_writer_add(&copier.writer, sample->record, sample->record->size);
    }
    samples_close(samples);
    hmfree(copier.aliases);
    for (size_t i = 0; i < history_count; i++)
        arrfree(copier.name_aliases[i]);
    free(copier.name_aliases);
    int written = perf_writer_finish(&copier.writer);
    return rc < 0 || written == 0
               ? rc
               : fail(err, written, TEXT("cannot copy %s to /tmp: %s", recording->path, strerror(-written)),
                      "make room there, or use `perf-java flame`");
}
