#include "attach/store/sample_file.h"

#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/hotspot/heap/java_strings.h"
#include "attach/os/symbols/kernel.h"
#include "attach/perf/features.h"
#include "attach/store/invented_range.h"
#include "attach/store/wait_fields.h"

#define WORDS_MAX (PERF_RECORD_SIZE_MAX / 8)

/* With several events, perf needs an id at the start of each sample and at the end of each other record. */
void sample_file_describe(struct sample_file *file, const struct stored_event *events,
                          struct perf_header *kernel)
{
    bool has_ids = arrlen(events) > 1;
    file->header = !has_ids && events->type == EVENT_KERNEL ? kernel : &file->own_header;
    if (file->header == kernel)
        return;
    char **names = NULL;
    for (size_t i = 0; i < arrlenu(events); i++) {
        enum event_type type = events[i].type;
        struct perf_event_attr attr =
            kernel && type == EVENT_KERNEL ? kernel->events->attr : event_type_attr(type, events[i].rate);
        /* Otherwise perf warns that the kernel is not mapped. */
        attr.exclude_kernel = !kernel || kernel->events->attr.exclude_kernel;
        attr.sample_type |= has_ids ? PERF_SAMPLE_IDENTIFIER : 0;
        file->ids[type] = has_ids ? i + 1 : 0;
        perf_header_add_event(file->header, (const char *)&attr, attr.size, (const char *)&file->ids[type],
                              has_ids ? 8 : 0);
        arrput(names, type == EVENT_KERNEL ? perf_features_event_name(kernel, 0)
                                           : must_format("%s", event_type_name(type)));
    }
    perf_features_describe(file->header, (const char *const *)names);
    free_strings(names);
}

void sample_file_free(struct sample_file *file)
{
    perf_header_free(&file->own_header);
}

void sample_file_begin(struct sample_file *file, int fd)
{
    file->writer = (struct perf_writer){ fd, file->header, true, .error = fd < 0 ? fd : 0 };
    file->samples = file->lost = file->first_time = file->last_time = 0;
}

static void put(struct sample_file *file, struct perf_event_header head, const uint64_t *end)
{
    head.size = (uint16_t)((end - file->record) * 8);
    memcpy(file->record, &head, sizeof(head));
    perf_writer_add(&file->writer, file->record, head.size);
}

static uint64_t *copy_words(uint64_t *out, const uint64_t *start, const uint64_t *end)
{
    return mempcpy(out, start, (size_t)(end - start) * 8);
}

/* The record keeps all its fields but the copy of the stack. It keeps its own chain if the new one is too
 * long. */
static void put_kernel_sample(struct sample_file *file, const struct raw_sample *sample, uint64_t *out)
{
    const struct perf_event_header *record = sample->kernel->record;
    const struct perf_sample *fields = &sample->kernel->fields;
    const uint64_t *at = (const uint64_t *)(record + 1), *end = (const uint64_t *)record + record->size / 8;
    bool has_copy = fields->attr->sample_type & PERF_SAMPLE_STACK_USER;
    const uint64_t *user_part = has_copy ? fields->user_part : end,
                   *rest = has_copy ? fields->user_part_end : end;
    uint64_t *ip = fields->ip ? out + (fields->ip - at) : NULL;
    size_t others = (size_t)((out - file->record) + (user_part - at) + (end - rest)) - fields->chain_size;
    if (fields->chain && others + sample->chain_size <= WORDS_MAX) {
        out = copy_words(out, at, fields->chain - 1);
        *out++ = sample->chain_size;
        out = copy_words(out, sample->chain, sample->chain + sample->chain_size);
        at = fields->chain + fields->chain_size;
    }
    out = copy_words(copy_words(out, at, user_part), rest, end);
    if (ip)
        *ip = sample->ip;
    put(file, *record, out);
}

static void put_own_sample(struct sample_file *file, const struct raw_sample *sample, uint64_t *out)
{
    bool in_kernel = sample->chain[0] == (uint64_t)PERF_CONTEXT_KERNEL;
    bool is_time = event_type_unit(sample->event) == UNIT_MILLISECONDS;
    const uint64_t *limit = file->record + WORDS_MAX;
    *out++ = sample->chain[1];
    out = mempcpy(out, (const pid_t[]){ sample->pid, sample->thread.id }, 8);
    *out++ = sample->time;
    if (is_time)
        *out++ = sample->state;
    *out++ = sample->weight;
    size_t size = MIN(sample->chain_size, (size_t)(limit - out) - 1 - WAIT_FIELDS_WORDS);
    *out++ = size;
    out = copy_words(out, sample->chain, sample->chain + size);
    put(file,
        (struct perf_event_header){ PERF_RECORD_SAMPLE,
                                    in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER },
        is_time ? wait_fields_write(sample, out, limit) : out);
}

void sample_file_add(struct sample_file *file, const struct raw_sample *sample)
{
    uint64_t *out = file->record + 1;
    if (file->ids[sample->event])
        *out++ = file->ids[sample->event];
    if (file->samples++ == 0 || sample->time < file->first_time)
        file->first_time = sample->time;
    file->last_time = MAX(file->last_time, sample->time);
    if (sample->span.length)
        file->last_time = MAX(file->last_time, sample->span.start + sample->span.length - 1);
    if (sample->kernel)
        put_kernel_sample(file, sample, out);
    else
        put_own_sample(file, sample, out);
}

static void put_other(void *context, const struct perf_event_header *record, size_t size)
{
    struct sample_file *file = context;
    if (file->header != &file->own_header || arrlen(file->header->events) == 1) {
        perf_writer_add(&file->writer, record, size);
        return;
    }
    uint64_t *out = mempcpy(file->record, record, size);
    *out = 0; /* perf takes that for the first event */
    put(file, *record, out + 1);
}

void sample_file_add_record(struct sample_file *file, const struct perf_event_header *record, size_t size)
{
    file->lost += perf_parse_lost(record);
    put_other(file, record, size);
    if ((record = invented_range_after(record)))
        put_other(file, record, record->size);
}

void sample_file_name_thread(struct sample_file *file, pid_t pid, pid_t tid, const char *name, uint64_t time)
{
    const struct perf_event_attr *attr = &file->header->events->attr;
    const pid_t ids[] = { pid, tid };
    size_t trailer = 2 + (strnlen(name, JAVA_TEXT_MAX) + 8) / 8, at = trailer;
    uint64_t *end = file->record + trailer + perf_trailer_size(attr) / 8;
    memset(file->record, 0, (size_t)(end - file->record) * 8);
    memcpy(mempcpy(&file->record[1], ids, sizeof(ids)), name, strnlen(name, JAVA_TEXT_MAX));
    if (attr->sample_type & PERF_SAMPLE_TID)
        memcpy(&file->record[at++], ids, sizeof(ids));
    if (attr->sample_type & PERF_SAMPLE_TIME)
        file->record[at] = time;
    put(file, (struct perf_event_header){ PERF_RECORD_COMM }, end);
}

int sample_file_end(struct sample_file *file)
{
    perf_features_add_build_id(file->header, KERNEL_FILE, kernel_build_id(), true);
    perf_features_set_sample_times(file->header, file->first_time, file->last_time);
    int rc = perf_writer_finish(&file->writer);
    close_fd(&file->writer.fd);
    arrfree(file->header->features[PERF_FEATURE_BUILD_ID]);
    return rc;
}
