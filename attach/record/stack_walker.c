#include "attach/record/stack_walker.h"

#include "attach/base/collections.h"
#include "attach/store/stored_names.h"

struct stack_walker *stack_walker_create(void)
{
    struct stack_walker *walker = must_calloc(1, sizeof(*walker));
    walker->depth_limit = (uint64_t)kernel_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
    walker->walk.machine = walk_own_machine();
    walker->walk.native = &walker->native;
    return walker;
}

void stack_walker_free(struct stack_walker *walker)
{
    older_frames_free(&walker->older_frames);
    native_code_free(&walker->native);
    free(walker);
}

/* For the sample whose process and time are in walker->walk. A caller's address follows its call, and so lies
 * in the next function if the call never returns. */
static inline void name_address(struct stack_walker *walker, uint64_t address, bool in_kernel, bool is_caller)
{
    const struct walk *walk = &walker->walk;
    bool is_java = !in_kernel && (address >= INVENTED_START ||
                                  (walk->java && code_cache_holds(&walk->java->cache, address)));
    if (walker->namer && !is_java)
        native_namer_note(walker->namer, &walker->native, in_kernel ? KERNEL_PID : walk->pid,
                          address - is_caller, walk->time);
}

uint64_t stack_walker_name_walk(struct stack_walker *walker, enum walk_end end)
{
    const struct walk *walk = &walker->walk;
    for (size_t i = 0; i < walk->depth; i++)
        if (i < 2 || walk->frames[i] != walk->frames[i - 1])
            name_address(walker, walk->frames[i], false, i > 0);
    if (end == WALK_WHOLE || !walk->java || walk->java->cache.heap_count == 0)
        return 0;
    return invented_address(walk->java->invented, end == WALK_BROKEN ? BROKEN_STACK : TRUNCATED_STACK,
                            CODE_MARKER);
}

static enum walk_end walk_copy(struct stack_walker *walker, struct recorded_jvm *jvm,
                               const struct kernel_sample *kernel)
{
    const struct perf_sample *fields = &kernel->fields;
    struct walk *walk = &walker->walk;
    walk->depth = 0;
    /* With PEBS the instruction pointer and the stack come from different instants, which would mislead the
     * walk. */
    if (fields->attr->precise_ip) {
        walker->precise++;
        if (fields->ip && !fields->in_kernel)
            walk->frames[walk->depth++] = *fields->ip;
        return WALK_BROKEN;
    }
    enum walk_end end = walk_sample(walk, fields);
    return walk->java ? older_frames_add(&walker->older_frames, kernel->source, jvm, fields, walk, end) : end;
}

/* The walk's frames will follow this many entries of the chain. */
static void note_virtual_thread(struct stack_walker *walker, size_t before, struct raw_sample *sample)
{
    size_t depth = mounted_thread_depth(&walker->walk);
    struct thread_identity *identity = &walker->older_frames.identity;
    if (depth > 0)
        sample->mounted = (struct mounted_sample){ before + depth, identity->java_id,
                                                   identity->java_id ? identity->name : NULL };
    identity->java_id = 0;
}

/* Returns the new end of the chain. */
static uint64_t *add_walked_frames(struct stack_walker *walker, struct recorded_jvm *jvm,
                                   struct raw_sample *sample, uint64_t *end)
{
    const struct walk *walk = &walker->walk;
    uint64_t root = stack_walker_name_walk(walker, walk_copy(walker, jvm, sample->kernel));
    if (!walk->depth && !root)
        return end;
    /* So that the time in the interpreter goes to the method that it was running. */
    if (!sample->kernel->fields.in_kernel && walk->depth && walk->frames[0] >= INVENTED_START)
        sample->ip = walk->frames[0];
    *end++ = (uint64_t)PERF_CONTEXT_USER;
    if (mounted_thread_of(walk))
        note_virtual_thread(walker, (size_t)(end - walker->chain), sample);
    return mempcpy(mempcpy(end, walk->frames, walk->depth * 8), &root, root ? 8 : 0);
}

/* The kernel stops following frame pointers at its limit, and does not say so. */
static bool is_cut(const struct stack_walker *walker, const struct perf_sample *sample)
{
    uint64_t limit = sample->attr->sample_max_stack ? sample->attr->sample_max_stack : walker->depth_limit;
    uint64_t depth = 0, context = 0;
    if (!sample->chain || sample->chain_size < limit)
        return false;
    for (size_t i = 0; i < sample->chain_size; i++) {
        if (perf_is_context(sample->chain[i]))
            context = sample->chain[i];
        else
            depth++;
    }
    return depth >= limit && context == (uint64_t)PERF_CONTEXT_USER;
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

void stack_walker_take(struct stack_walker *walker, struct recorded_jvm *jvm, struct raw_sample *sample)
{
    struct perf_sample fields = sample->kernel->fields;
    struct java_process *java = walker->walk.java = jvm ? jvm->java : NULL;
    bool has_copy = fields.attr->sample_type & PERF_SAMPLE_STACK_USER;
    walker->walk.pid = sample->pid;
    walker->walk.time = sample->time;
    for (struct perf_stack stack = perf_stack_of(&fields); perf_stack_next(&stack);)
        name_address(walker, *stack.address, stack.in_kernel, stack.is_caller);
    uint64_t *end =
        fields.chain ? mempcpy(walker->chain, fields.chain, fields.chain_size * 8) : walker->chain;
    sample->ip = fields.ip ? *fields.ip : 0;
    if (has_copy && fields.registers && fields.chain)
        end = add_walked_frames(walker, jvm, sample, end);
    else if (!has_copy && java && is_cut(walker, &fields))
        *end++ = invented_address(java->invented, TRUNCATED_STACK, CODE_MARKER);
    sample->chain = fields.chain = walker->chain;
    sample->chain_size = fields.chain_size = (size_t)(end - walker->chain);
    fields.ip = fields.ip ? &sample->ip : NULL;
    if (java && java->watch)
        check_names(java, &fields, has_copy);
}
