#include "attach/capture/stack_rewriter.h"

#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/recording/invented_range.h"

struct stack_rewriter *stack_rewriter_create(int stream, int file)
{
    struct stack_rewriter *rewriter = must_calloc(1, sizeof(*rewriter));
    perf_reader_from_pipe(&rewriter->reader, stream);
    rewriter->writer = (struct perf_writer){ file, &rewriter->reader.header,
                                             PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER };
    rewriter->walk.machine = &x86_64_machine;
    rewriter->walk.native = &rewriter->native;
    return rewriter;
}

/* Returns the invented address of the root that says why the stack ends early, or 0. */
static uint64_t walk_stack(struct stack_rewriter *rewriter, const struct perf_sample *sample)
{
    struct walk *walk = &rewriter->walk;
    walk->depth = 0;
    if (!sample->registers || !sample->chain)
        return 0;
    walk->java = rewriter->find_java(rewriter->context, sample->pid);
    walk->pid = sample->pid;
    walk->time = sample->time;
    enum walk_end end = walk_sample(walk, sample);
    if (end == WALK_WHOLE || !walk->java || walk->java->cache.heap_count == 0)
        return 0;
    return history_invent_address(walk->java->history, end == WALK_BROKEN ? BROKEN_STACK : TRUNCATED_STACK,
                                  CODE_MARKER);
}

static void rewrite_sample(struct stack_rewriter *rewriter, struct perf_event_header *record,
                           struct perf_sample *sample)
{
    const struct walk *walk = &rewriter->walk;
    uint64_t root = walk_stack(rewriter, sample);
    const char *start = (const char *)record, *end = start + record->size;
    const char *chain_end =
        (const char *)(sample->chain ? sample->chain + sample->chain_size : sample->user_part);
    size_t kept =
        record->size - (size_t)((const char *)sample->user_part_end - (const char *)sample->user_part);
    size_t added = walk->depth ? 1 + walk->depth + (root != 0) : 0;
    if (kept + added * sizeof(uint64_t) > PERF_RECORD_SIZE_MAX)
        added = 0;

    if (added) {
        sample->chain[-1] += added;
        /* So that the time in the interpreter goes to the method that it was running. */
        if (sample->ip && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER &&
            walk->frames[0] >= INVENTED_START)
            *sample->ip = walk->frames[0];
    }
    char *out = mempcpy(rewriter->record, start, (size_t)(chain_end - start));
    if (added) {
        out = mempcpy(out, &(uint64_t){ (uint64_t)PERF_CONTEXT_USER }, sizeof(uint64_t));
        out = mempcpy(out, walk->frames, walk->depth * sizeof(uint64_t));
        out = mempcpy(out, &root, root ? sizeof(root) : 0);
    }
    out = mempcpy(out, chain_end, (size_t)((const char *)sample->user_part - chain_end));
    out = mempcpy(out, sample->user_part_end, (size_t)(end - (const char *)sample->user_part_end));
    uint16_t size = (uint16_t)(out - (char *)rewriter->record);
    memcpy((char *)rewriter->record + offsetof(struct perf_event_header, size), &size, sizeof(size));
    perf_writer_add(&rewriter->writer, rewriter->record, size);
}

void stack_rewriter_run(struct stack_rewriter *rewriter)
{
    for (struct perf_event_header *record; (record = perf_reader_take(&rewriter->reader));) {
        struct perf_sample sample;
        if (record->type == PERF_RECORD_SAMPLE && record->size % 8 == 0 &&
            perf_parse_sample(&rewriter->reader.header, record, &sample) &&
            sample.attr->sample_type & PERF_SAMPLE_STACK_USER) {
            rewrite_sample(rewriter, record, &sample);
            continue;
        }
        native_code_note(&rewriter->native, record);
        perf_writer_add(&rewriter->writer, record, rewriter->reader.record_size);
        add_invented_range(&rewriter->writer, record);
    }
}

int stack_rewriter_finish(struct stack_rewriter *rewriter)
{
    native_code_add_build_ids(&rewriter->native, &rewriter->reader.header);
    int rc = perf_writer_finish(&rewriter->writer);
    close(rewriter->writer.fd);
    native_code_free(&rewriter->native);
    perf_reader_close(&rewriter->reader);
    free(rewriter);
    return rc;
}
