#include "attach/views/stock_perf/report_copy.h"

#include <errno.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/perf/features.h"
#include "attach/perf/writer.h"
#include "attach/query/samples.h"
#include "attach/views/stock_perf/jitdump.h"

#define AARCH64_LINK_REGISTER ((uint64_t)1 << 30)

struct report_copy {
    struct stand_ins *stand_ins;
    struct perf_header header;
    struct perf_writer writer;
    struct report_copy_counts counts;
    bool drops_ids;    /* the recording has several events, and the copy only one */
    bool drops_states; /* perf has no use for them, and a segment of version 4 has none */
    bool has_kernel;
    bool with_inlined, with_signatures;
    bool has_jitdump; /* so that perf is right about compiled methods by itself */
    uint64_t record[PERF_RECORD_SIZE_MAX / 8];
};

/* The id is the first word of a sample, and the last of the kernel's other records. A state follows
 * the head, the ip, the thread and the time. */
static void add_record(struct report_copy *copier, const void *record, size_t size)
{
    static uint64_t words[PERF_RECORD_SIZE_MAX / 8];
    struct perf_event_header head;
    memcpy(&head, record, sizeof(head));
    if (copier->drops_ids && head.type < PERF_RECORD_ATTR && head.size >= 2 * sizeof(*words)) {
        size = head.size -= sizeof(*words);
        memcpy(words, &head, sizeof(head));
        memcpy(words + 1, (const uint64_t *)record + (head.type == PERF_RECORD_SAMPLE ? 2 : 1),
               size - sizeof(head));
        record = words;
    }
    if (copier->drops_states && head.type == PERF_RECORD_SAMPLE) {
        size = head.size -= sizeof(*words);
        memmove(words, record, 4 * sizeof(*words));
        memmove(words + 4, (const uint64_t *)record + 5, size - 4 * sizeof(*words));
        record = memcpy(words, &head, sizeof(head));
    }
    perf_writer_add(&copier->writer, record, size);
}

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

static bool names_each_site(const struct report_copy *copier)
{
    return copier->with_inlined || copier->with_signatures || copier->stand_ins->is_of_segments;
}

/* Without inlined frames, only the last of a site's counts. */
static uint32_t first_shown(const struct report_copy *copier, const struct site *site)
{
    return copier->with_inlined ? 0 : site->frame_count - 1;
}

/* The one that gives each frame of site an address, or NULL if the site keeps its own. */
static struct stand_in *namer_of(struct report_copy *copier, const struct sample *sample,
                                 const struct site *site, const struct frame *frame)
{
    if (site->in_kernel)
        return copier->stand_ins->kernel;
    if (site->is_generated)
        return names_each_site(copier) ? stand_in_of_jvm(copier->stand_ins, sample->pid) : NULL;
    return stand_in_of_library(copier->stand_ins, frame->file);
}

/* Returns the end of what it wrote. A record has room for about 8,000 entries. */
static uint64_t *copy_chain(struct report_copy *copier, const struct sample *sample,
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
        for (uint32_t i = namer ? first_shown(copier, site) : 0;
             namer && i < site->frame_count && out < limit; i++)
            *out++ = stand_in_name(namer, frame + i);
        if (is_site)
            frame += site++->frame_count;
    }
    return out;
}

/* With -g on aarch64, perf stores the link register alone, and later makes a caller of it. In generated code
 * that doubles the true caller, under an address that the copy does not name. Returns the end of what it
 * wrote. */
static void *copy_after_chain(const struct perf_sample *fields, const void *end, void *out)
{
    const uint64_t *rest = fields->chain + fields->chain_size, no_registers = PERF_SAMPLE_REGS_ABI_NONE;
    if (fields->registers && fields->attr->sample_regs_user == AARCH64_LINK_REGISTER) {
        out = mempcpy(out, rest, (size_t)(fields->user_part - rest) * sizeof(*rest));
        out = mempcpy(out, &no_registers, sizeof(no_registers));
        rest = fields->registers + 1;
    }
    return mempcpy(out, rest, (size_t)((const char *)end - (const char *)rest));
}

static void copy_sample(struct report_copy *copier, const struct sample *sample)
{
    if (copier->with_inlined && sample->is_main_event)
        doubt_add(&copier->counts.doubt, sample);
    struct perf_sample fields;
    perf_parse_sample(&copier->stand_ins->recording->perf.header, sample->record, &fields);
    /* perf gets the part of a wait that is in the range, and has no use for what follows the chain. */
    if (event_has_wait_fields(fields.attr) && fields.stored_period) {
        *fields.stored_period = sample->weight;
        sample->record->size = (uint16_t)((const char *)fields.user_part_end - (const char *)sample->record);
    }
    struct stand_in *jvm = copier->has_jitdump ? NULL : stand_in_of_jvm(copier->stand_ins, sample->pid);
    bool leads = fields.ip && arrlen(sample->sites) > 0 && *sample->sites->address == *fields.ip;
    struct stand_in *namer = leads ? namer_of(copier, sample, sample->sites, sample->frames) : NULL;
    if (jvm && !names_each_site(copier))
        make_sample_exact(jvm, sample);
    else if (jvm && !leads)
        make_exact(jvm, &sample->ip);
    if (namer)
        *fields.ip = stand_in_name(namer, sample->frames + first_shown(copier, sample->sites));
    if (fields.chain_size <= 1) {
        add_record(copier, sample->record, sample->record->size);
        return;
    }

    const char *start = (const char *)sample->record,
               *rest = (const char *)(fields.chain + fields.chain_size);
    size_t rest_size = (size_t)(start + sample->record->size - rest);
    uint64_t *chain = mempcpy(copier->record, start, (size_t)((const char *)fields.chain - start));
    uint64_t *end = copy_chain(copier, sample, &fields, chain,
                               copier->record + COUNT_OF(copier->record) - (rest_size + 7) / 8);
    chain[-1] = (uint64_t)(end - chain);
    uint16_t size =
        (uint16_t)((char *)copy_after_chain(&fields, rest + rest_size, end) - (char *)copier->record);
    memcpy((char *)copier->record + offsetof(struct perf_event_header, size), &size, sizeof(size));
    add_record(copier, copier->record, size);
}

static bool add_altered(struct report_copy *copier, const struct perf_event_header *record,
                        struct perf_mapping mapping)
{
    static uint64_t buffer[PERF_RECORD_SIZE_MAX / 8];
    struct perf_event_header *out = (struct perf_event_header *)buffer;
    bool fits = perf_alter_mapping(record, &mapping, out);
    if (fits)
        add_record(copier, out, out->size);
    return fits;
}

/* perf looks for a file in the container of the last process that mapped it, so that is made to be ours. */
static void map_stand_in(struct report_copy *copier, const struct perf_event_header *record, pid_t pid,
                         const struct stand_in *stand_in, uint64_t start, uint64_t end)
{
    add_altered(copier, record, (struct perf_mapping){ pid, start, end, start, stand_in->path });
    add_altered(copier, record, (struct perf_mapping){ getpid(), start, end, start, stand_in->path });
}

/* After --jitdump, perf.data names ELF files by their absolute paths, which a move has broken. */
static bool follow_move(struct report_copy *copier, const struct perf_event_header *record,
                        struct perf_mapping mapping)
{
    if (!strstr(mapping.path, JITTED_PREFIX))
        return false;
    int parts = copier->stand_ins->recording->store->parts;
    char *path = realpath(files_fd_path(parts, TEXT(JIT_DIRECTORY "/%s", basename(mapping.path))).text, NULL);
    mapping.path = path;
    bool altered = path && add_altered(copier, record, mapping);
    free(path);
    return altered;
}

/* A stand-in's own addresses are mapped beside each mapping that it serves, and so before any of its samples.
 */
static void copy_other(void *context, const struct perf_event_header *record, size_t size)
{
    struct report_copy *copier = context;
    struct perf_mapping mapping;
    /* The kernel's stand-in lies where the first segment had the kernel. */
    if (copier->has_kernel && record->type == PERF_RECORD_MMAP &&
        (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        return;
    if (!perf_parse_mapping(record, &mapping)) {
        add_record(copier, record, size);
        return;
    }
    bool holds_java = side_records_holds_java(&mapping);
    struct stand_in *stand_in = holds_java ? stand_in_of_jvm(copier->stand_ins, mapping.pid)
                                           : stand_in_of_library(copier->stand_ins, mapping.path);
    if (stand_in && mapping.generated)
        map_stand_in(copier, record, mapping.pid, stand_in, mapping.start, mapping.end);
    else if ((holds_java || !stand_in) && !follow_move(copier, record, mapping))
        add_record(copier, record, size);
    if (stand_in)
        map_stand_in(copier, record, mapping.pid, stand_in, stand_in->start, stand_in->end);
}

struct report_copy *report_copy_begin(struct stand_ins *stand_ins, bool with_inlined, int fd)
{
    struct report_copy *copier = must_calloc(1, sizeof(*copier));
    copier->stand_ins = stand_ins;
    copier->writer = (struct perf_writer){ fd, &copier->header };
    copier->with_inlined = with_inlined;
    return copier;
}

/* The copy of segments, or of our own events, has only the main event, under the name by which it was chosen.
 * The files and times in the features of one segment tell nothing of the others. */
static bool fit_header(struct report_copy *copier, struct recording *recording)
{
    const struct perf_header *header = &recording->perf.header;
    bool is_of_segments = copier->stand_ins->is_of_segments;
    if (!is_of_segments && !recorded_events_include_own(recording)) {
        copier->writer.header = header;
        return true;
    }
    struct perf_event event = header->events[recording->side.main_event];
    copier->drops_ids = event.attr.sample_type & PERF_SAMPLE_IDENTIFIER;
    copier->drops_states =
        event_type_of(&event.attr) != EVENT_KERNEL && event.attr.sample_type & PERF_SAMPLE_ADDR;
    event.attr.sample_type &=
        ~(uint64_t)(PERF_SAMPLE_IDENTIFIER | (copier->drops_states ? PERF_SAMPLE_ADDR : 0));
    if (copier->header.events)
        return event.attr.sample_type == copier->header.events->attr.sample_type;
    perf_header_add_event(&copier->header, event.attr_bytes, event.attr.size, NULL, 0);
    perf_features_describe(&copier->header, (const char *[]){ recording->about.event });
    for (size_t i = 0; i < PERF_FEATURE_COUNT; i++) {
        if (i == PERF_FEATURE_EVENTS)
            continue;
        arrfree(copier->header.features[i]);
        if (header->features[i] &&
            !(is_of_segments && (i == PERF_FEATURE_BUILD_ID || i == PERF_FEATURE_SAMPLE_TIMES)))
            perf_header_append_feature(&copier->header, i, header->features[i], arrlenu(header->features[i]));
    }
    return true;
}

int report_copy_add(void *context, struct recording *recording, struct error *err)
{
    struct report_copy *copier = context;
    if (!fit_header(copier, recording)) {
        copier->counts.left_out++;
        return 0;
    }
    copier->has_kernel = copier->stand_ins->kernel != NULL;
    copier->with_signatures = recording->selection.with_signatures;
    copier->has_jitdump = jitdump_exists(recording);
    stand_ins_turn_to(copier->stand_ins, recording);
    struct samples *samples = samples_open(recording);
    int rc = samples_name(samples, err);
    samples_pass_others(samples, copy_other, copier);
    for (const struct sample *sample; rc == 0 && !interrupt_signal && (sample = samples_next(samples));
         copier->counts.samples++)
        copy_sample(copier, sample);
    samples_close(samples);
    /* perf would take the next segment's mappings and names, which have no time, before the samples that it
     * still holds. Two rounds make it let go of those. */
    for (int i = 0; copier->stand_ins->is_of_segments && i < 2; i++)
        perf_writer_end_round(&copier->writer);
    return rc == 0 && interrupt_signal ? fail(err, -EINTR, "interrupted while naming the samples", NULL) : rc;
}

int report_copy_finish(struct report_copy *copier, int rc, struct report_copy_counts *counts,
                       struct error *err)
{
    int written = perf_writer_finish(&copier->writer);
    if (rc == 0 && written == 0)
        written = stand_ins_write(copier->stand_ins);
    *counts = copier->counts;
    perf_header_free(&copier->header);
    free(copier);
    if (rc < 0 || written == 0)
        return rc;
    return fail(err, written, TEXT("cannot copy the recording to /tmp: %s", strerror(-written)),
                "make room there, or use `perf-java flame`");
}
