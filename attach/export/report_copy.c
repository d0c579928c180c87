#include "attach/export/report_copy.h"

#include <errno.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/waiting.h"
#include "attach/export/jitdump.h"
#include "attach/perf/writer.h"
#include "attach/recording/samples.h"

struct copier {
    struct stand_ins *stand_ins;
    struct perf_writer writer;
    bool with_inlined;
    bool has_jitdump; /* so that perf is right about compiled methods by itself */
    uint64_t record[PERF_RECORD_SIZE_MAX / 8];
};

static void make_exact(struct stand_in *jvm, const struct site *site)
{
    if (site->is_generated)
        *site->address = stand_in_exact(jvm, *site->address, site->code);
}

static void make_sample_exact(struct stand_in *jvm, const struct sample *sample)
{
    make_exact(jvm, &sample->ip);
    for (size_t i = 0; i < arrlenu(sample->sites); i++)
        if (sample->sites[i].address != sample->ip.address)
            make_exact(jvm, &sample->sites[i]);
}

/* The one that gives each frame of site an address, or NULL if the site keeps its own. */
static struct stand_in *namer_of(struct copier *copier, const struct sample *sample, const struct site *site,
                                 const struct frame *frame)
{
    if (site->in_kernel)
        return copier->stand_ins->kernel;
    if (site->is_generated)
        return copier->with_inlined ? stand_in_of_jvm(copier->stand_ins, sample->pid) : NULL;
    return stand_in_of_library(copier->stand_ins, frame->file);
}

/* Returns the end of what it wrote. A record has room for about 8,000 entries. */
static uint64_t *copy_chain(struct copier *copier, const struct sample *sample,
                            const struct perf_sample *fields, uint64_t *out, const uint64_t *limit)
{
    const struct site *site = sample->sites, *end = site + arrlen(sample->sites);
    const struct frame *frame = sample->frames;
    for (const uint64_t *entry = fields->chain; entry < fields->chain + fields->chain_size && out < limit;
         entry++) {
        bool is_site = site < end && site->address == entry;
        struct stand_in *namer = is_site ? namer_of(copier, sample, site, frame) : NULL;
        if (!namer)
            *out++ = *entry;
        for (uint32_t i = 0; namer && i < site->frame_count && out < limit; i++)
            *out++ = stand_in_name(namer, frame + i);
        if (is_site)
            frame += site++->frame_count;
    }
    return out;
}

static void copy_sample(struct copier *copier, const struct sample *sample)
{
    struct perf_sample fields;
    perf_parse_sample(&copier->stand_ins->recording->perf.header, sample->record, &fields);
    struct stand_in *jvm = copier->has_jitdump ? NULL : stand_in_of_jvm(copier->stand_ins, sample->pid);
    bool leads = fields.ip && arrlen(sample->sites) > 0 && *sample->sites->address == *fields.ip;
    struct stand_in *namer = leads ? namer_of(copier, sample, sample->sites, sample->frames) : NULL;
    if (jvm && !copier->with_inlined)
        make_sample_exact(jvm, sample);
    else if (jvm && !leads)
        make_exact(jvm, &sample->ip);
    if (namer)
        *fields.ip = stand_in_name(namer, sample->frames);
    if (fields.chain_size <= 1) {
        perf_writer_add(&copier->writer, sample->record, sample->record->size);
        return;
    }

    const char *start = (const char *)sample->record,
               *rest = (const char *)(fields.chain + fields.chain_size);
    size_t rest_size = (size_t)(start + sample->record->size - rest);
    uint64_t *chain = mempcpy(copier->record, start, (size_t)((const char *)fields.chain - start));
    uint64_t *end = copy_chain(copier, sample, &fields, chain,
                               copier->record + COUNT_OF(copier->record) - (rest_size + 7) / 8);
    chain[-1] = (uint64_t)(end - chain);
    uint16_t size = (uint16_t)((char *)mempcpy(end, rest, rest_size) - (char *)copier->record);
    memcpy((char *)copier->record + offsetof(struct perf_event_header, size), &size, sizeof(size));
    perf_writer_add(&copier->writer, copier->record, size);
}

static bool add_altered(struct copier *copier, const struct perf_event_header *record,
                        struct perf_mapping mapping)
{
    static uint64_t buffer[PERF_RECORD_SIZE_MAX / 8];
    struct perf_event_header *out = (struct perf_event_header *)buffer;
    bool fits = perf_alter_mapping(record, &mapping, out);
    if (fits)
        perf_writer_add(&copier->writer, out, out->size);
    return fits;
}

/* perf looks for a file in the container of the last process that mapped it, so that is made to be ours. */
static void map_stand_in(struct copier *copier, const struct perf_event_header *record, pid_t pid,
                         const struct stand_in *stand_in, uint64_t start, uint64_t end)
{
    add_altered(copier, record, (struct perf_mapping){ pid, start, end, start, stand_in->path });
    add_altered(copier, record, (struct perf_mapping){ getpid(), start, end, start, stand_in->path });
}

/* After --jitdump, perf.data names ELF files by their absolute paths, which a move has broken. */
static bool follow_move(struct copier *copier, const struct perf_event_header *record,
                        struct perf_mapping mapping)
{
    if (!strstr(mapping.path, JITTED_PREFIX))
        return false;
    char *relative =
        must_format("%s.java/jit/%s", copier->stand_ins->recording->path, basename(mapping.path));
    char *path = realpath(relative, NULL);
    mapping.path = path;
    bool altered = path && add_altered(copier, record, mapping);
    free(path);
    free(relative);
    return altered;
}

/* A stand-in's own addresses are mapped beside each mapping that it serves, and so before any of its samples.
 */
static void copy_other(void *context, const struct perf_event_header *record, size_t size)
{
    struct copier *copier = context;
    struct perf_mapping mapping;
    if (!perf_parse_mapping(record, &mapping)) {
        perf_writer_add(&copier->writer, record, size);
        return;
    }
    bool holds_java = side_records_holds_java(&mapping);
    struct stand_in *stand_in = holds_java ? stand_in_of_jvm(copier->stand_ins, mapping.pid)
                                           : stand_in_of_library(copier->stand_ins, mapping.path);
    if (stand_in && mapping.generated)
        map_stand_in(copier, record, mapping.pid, stand_in, mapping.start, mapping.end);
    else if ((holds_java || !stand_in) && !follow_move(copier, record, mapping))
        perf_writer_add(&copier->writer, record, size);
    if (stand_in)
        map_stand_in(copier, record, mapping.pid, stand_in, stand_in->start, stand_in->end);
}

int report_copy_write(struct stand_ins *stand_ins, bool with_inlined, int fd, struct error *err)
{
    struct recording *recording = stand_ins->recording;
    struct copier *copier = must_calloc(1, sizeof(*copier));
    copier->stand_ins = stand_ins;
    copier->writer = (struct perf_writer){ fd, &recording->perf.header };
    copier->with_inlined = with_inlined;
    copier->has_jitdump = jitdump_exists(recording->path);
    struct samples *samples = samples_open(recording);
    int rc = samples_name(samples, err);
    samples_pass_others(samples, copy_other, copier);
    for (const struct sample *sample; rc == 0 && !interrupt_signal && (sample = samples_next(samples));)
        copy_sample(copier, sample);
    samples_close(samples);
    int written = perf_writer_finish(&copier->writer);
    free(copier);
    if (rc < 0)
        return rc;
    if (interrupt_signal)
        return fail(err, -EINTR, "interrupted while naming the samples", NULL);
    if (written == 0 && (written = stand_ins_write(stand_ins)) == 0)
        return 0;
    return fail(err, written, TEXT("cannot copy %s to /tmp: %s", recording->path, strerror(-written)),
                "make room there, or use `perf-java flame`");
}
