#include "attach/record/stack_rewriter.h"

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/os/process.h"
#include "attach/os/symbols/kernel.h"
#include "attach/perf/features.h"
#include "attach/store/invented_range.h"
#include "attach/store/stored_names.h"

struct stack_rewriter *stack_rewriter_create(struct perf_header *header)
{
    struct stack_rewriter *rewriter = must_calloc(1, sizeof(*rewriter));
    rewriter->header = rewriter->file_header = header;
    rewriter->depth_limit = (uint64_t)kernel_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
    rewriter->walk.machine = walk_own_machine();
    rewriter->walk.native = &rewriter->native;
    return rewriter;
}

void stack_rewriter_free(struct stack_rewriter *rewriter)
{
    native_code_free(&rewriter->native);
    free(rewriter);
}

void stack_rewriter_begin_file(struct stack_rewriter *rewriter, int file)
{
    rewriter->writer =
        (struct perf_writer){ file, rewriter->file_header, true, .error = file < 0 ? file : 0 };
    rewriter->samples = rewriter->first_time = rewriter->last_time = rewriter->lost = 0;
}

/* For the sample whose process and time are in rewriter->walk. A caller's address follows its call, and so
 * lies in the next function if the call never returns. */
static inline void name_address(struct stack_rewriter *rewriter, uint64_t address, bool in_kernel,
                                bool is_caller)
{
    const struct walk *walk = &rewriter->walk;
    bool is_java = !in_kernel && (address >= INVENTED_START ||
                                  (walk->java && code_cache_holds(&walk->java->cache, address)));
    if (rewriter->namer && !is_java)
        native_namer_note(rewriter->namer, &rewriter->native, in_kernel ? KERNEL_PID : walk->pid,
                          address - is_caller, walk->time);
}

/* With PEBS the instruction pointer and the stack come from different instants, which would mislead the walk.
 */
static enum walk_end keep_leaf(struct stack_rewriter *rewriter, const struct perf_sample *sample)
{
    rewriter->precise++;
    if (sample->ip && !sample->in_kernel)
        rewriter->walk.frames[rewriter->walk.depth++] = *sample->ip;
    return WALK_BROKEN;
}

uint64_t stack_rewriter_name_walk(struct stack_rewriter *rewriter, enum walk_end end)
{
    const struct walk *walk = &rewriter->walk;
    for (size_t i = 0; i < walk->depth; i++)
        if (i < 2 || walk->frames[i] != walk->frames[i - 1])
            name_address(rewriter, walk->frames[i], false, i > 0);
    if (end == WALK_WHOLE || !walk->java || walk->java->cache.heap_count == 0)
        return 0;
    return invented_address(walk->java->invented, end == WALK_BROKEN ? BROKEN_STACK : TRUNCATED_STACK,
                            CODE_MARKER);
}

static uint64_t walk_stack(struct stack_rewriter *rewriter, const struct perf_sample *sample)
{
    rewriter->walk.depth = 0;
    if (!sample->registers || !sample->chain)
        return 0;
    if (sample->attr->precise_ip)
        return stack_rewriter_name_walk(rewriter, keep_leaf(rewriter, sample));
    enum walk_end end = walk_sample(&rewriter->walk, sample);
    if (rewriter->complete_walk && rewriter->walk.java)
        end = rewriter->complete_walk(rewriter->context, sample, end);
    return stack_rewriter_name_walk(rewriter, end);
}

void stack_rewriter_write_sample(struct stack_rewriter *rewriter, const struct perf_event_header *record,
                                 uint64_t time)
{
    if (rewriter->samples++ == 0 || time < rewriter->first_time)
        rewriter->first_time = time;
    if (time > rewriter->last_time)
        rewriter->last_time = time;
    perf_writer_add(&rewriter->writer, record, record->size);
}

/* The history may later get other code at the same address, which must not lend its name to this sample. */
static void check_names(struct java_process *java, const struct perf_sample *sample, bool is_walked)
{
    if (sample->ip && !sample->in_kernel && !java_process_names(java, *sample->ip, sample->time, true))
        *sample->ip = NAMELESS_ADDRESS;
    uint64_t last = 0;
    for (struct perf_stack stack = perf_stack_of(sample); perf_stack_next(&stack);) {
        bool is_proved = is_walked || java->keeps_frame_pointers;
        if (stack.in_kernel || *stack.address == last ||
            java_process_names(java, *stack.address, sample->time, is_proved))
            last = *stack.address;
        else
            *stack.address = NAMELESS_ADDRESS;
    }
}

/* rewriter->record holds sample's record up to end, with the same fields before the end of its chain. */
static void add_rewritten(struct stack_rewriter *rewriter, const struct perf_event_header *record,
                          const struct perf_sample *sample, const uint64_t *end)
{
    const uint64_t *start = (const uint64_t *)record;
    uint16_t size = (uint16_t)((end - rewriter->record) * 8);
    memcpy((char *)rewriter->record + offsetof(struct perf_event_header, size), &size, sizeof(size));
    struct perf_sample copy = *sample;
    copy.ip = sample->ip ? rewriter->record + (sample->ip - start) : NULL;
    copy.chain = sample->chain ? rewriter->record + (sample->chain - start) : NULL;
    copy.chain_size = copy.chain ? copy.chain[-1] : 0;
    if (rewriter->walk.java && rewriter->walk.java->watch)
        check_names(rewriter->walk.java, &copy, sample->attr->sample_type & PERF_SAMPLE_STACK_USER);
    if (rewriter->divert)
        rewriter->divert(rewriter->context, &copy);
    else
        stack_rewriter_write_sample(rewriter, (const struct perf_event_header *)rewriter->record,
                                    sample->time);
}

static void rewrite_sample(struct stack_rewriter *rewriter, const struct perf_event_header *record,
                           const struct perf_sample *sample)
{
    const struct walk *walk = &rewriter->walk;
    uint64_t root = walk_stack(rewriter, sample), *copy = rewriter->record;
    const uint64_t *start = (const uint64_t *)record, *end = start + record->size / 8;
    const uint64_t *chain_end = sample->chain ? sample->chain + sample->chain_size : sample->user_part;
    size_t kept = (size_t)((end - start) - (sample->user_part_end - sample->user_part));
    size_t added = walk->depth || root ? 1 + walk->depth + (root != 0) : 0;
    if (kept + added > COUNT_OF(rewriter->record))
        added = 0;

    uint64_t *out = mempcpy(copy, start, (size_t)(chain_end - start) * 8);
    if (added) {
        copy[sample->chain - start - 1] += added;
        /* So that the time in the interpreter goes to the method that it was running. */
        if (sample->ip && !sample->in_kernel && walk->depth && walk->frames[0] >= INVENTED_START)
            copy[sample->ip - start] = walk->frames[0];
        *out++ = (uint64_t)PERF_CONTEXT_USER;
        out = mempcpy(out, walk->frames, walk->depth * 8);
        out = mempcpy(out, &root, root ? 8 : 0);
    }
    out = mempcpy(out, chain_end, (size_t)(sample->user_part - chain_end) * 8);
    add_rewritten(rewriter, record, sample,
                  mempcpy(out, sample->user_part_end, (size_t)(end - sample->user_part_end) * 8));
}

static bool is_cut(const struct stack_rewriter *rewriter, const struct perf_sample *sample)
{
    uint64_t limit = sample->attr->sample_max_stack ? sample->attr->sample_max_stack : rewriter->depth_limit;
    uint64_t depth = 0, context = 0;
    if (!sample->chain || sample->chain_size < limit)
        return false;
    for (size_t i = 0; i < sample->chain_size; i++) {
        if (sample->chain[i] >= (uint64_t)PERF_CONTEXT_MAX)
            context = sample->chain[i];
        else
            depth++;
    }
    return depth >= limit && context == (uint64_t)PERF_CONTEXT_USER;
}

/* The kernel stops following frame pointers at its limit, and does not say so. */
static void mark_cut(struct stack_rewriter *rewriter, const struct perf_event_header *record,
                     const struct perf_sample *sample)
{
    const uint64_t *start = (const uint64_t *)record, *chain_end = sample->chain + sample->chain_size;
    uint64_t *copy = rewriter->record, *out = mempcpy(copy, start, (size_t)(chain_end - start) * 8);
    copy[sample->chain - start - 1]++;
    *out++ = invented_address(rewriter->walk.java->invented, TRUNCATED_STACK, CODE_MARKER);
    add_rewritten(rewriter, record, sample,
                  mempcpy(out, chain_end, record->size - (size_t)(chain_end - start) * 8));
}

static void take_sample(struct stack_rewriter *rewriter, const struct perf_event_header *record,
                        const struct perf_sample *sample)
{
    rewriter->walk.pid = sample->pid;
    rewriter->walk.time = sample->time;
    rewriter->walk.java = rewriter->note_sample ? rewriter->note_sample(rewriter->context, sample) : NULL;
    for (struct perf_stack stack = perf_stack_of(sample); perf_stack_next(&stack);)
        name_address(rewriter, *stack.address, stack.in_kernel, stack.is_caller);
    if (sample->attr->sample_type & PERF_SAMPLE_STACK_USER)
        rewrite_sample(rewriter, record, sample);
    else if (rewriter->walk.java && record->size + 8U <= sizeof(rewriter->record) && is_cut(rewriter, sample))
        mark_cut(rewriter, record, sample);
    else
        add_rewritten(rewriter, record, sample, mempcpy(rewriter->record, record, record->size));
}

void stack_rewriter_take(struct stack_rewriter *rewriter, const struct perf_event_header *record, size_t size)
{
    struct perf_sample sample;
    if (record->size % 8 == 0 && perf_parse_sample(rewriter->header, record, &sample)) {
        take_sample(rewriter, record, &sample);
        return;
    }
    rewriter->throttled += record->type == PERF_RECORD_THROTTLE;
    rewriter->lost += perf_parse_lost(record);
    native_code_note(&rewriter->native, record);
    perf_writer_add(&rewriter->writer, record, size);
    add_invented_range(&rewriter->writer, record);
}

void stack_rewriter_flush(struct stack_rewriter *rewriter)
{
    perf_writer_flush(&rewriter->writer);
    if (rewriter->namer)
        native_namer_flush(rewriter->namer);
}

int stack_rewriter_end_file(struct stack_rewriter *rewriter)
{
    perf_features_add_build_id(rewriter->file_header, KERNEL_FILE, kernel_build_id(), true);
    native_code_add_build_ids(&rewriter->native, rewriter->file_header);
    perf_features_set_sample_times(rewriter->file_header, rewriter->first_time, rewriter->last_time);
    int rc = perf_writer_finish(&rewriter->writer);
    close_fd(&rewriter->writer.fd);
    arrfree(rewriter->file_header->features[PERF_FEATURE_BUILD_ID]);
    return rc;
}
