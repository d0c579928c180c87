#include "attach/record/older_frames.h"

#include <sys/param.h>

#include "attach/events/kernel/late_readers.h"
#include "attach/unwind/machine.h"

/* Late copies start once three walks in some hundreds have ended early. They go on while one in 500 does, and
 * for up to 10,000 samples after the last. */
#define DEMAND_STEP 500U
#define DEMAND_TO_START (2 * DEMAND_STEP + 1)
#define DEMAND_MAX 10000U

/* A virtual thread's stack is of use even with a gap, so it takes one such walk in 100. */
#define HEAP_DEMAND_STEP 100U

static uint64_t stack_pointer(const struct walk *walk)
{
    return walk->stack.start;
}

static bool is_on_other_stack(const struct walk *walk, const struct java_stack *stack)
{
    return stack->thread && (stack_pointer(walk) < stack->low || stack_pointer(walk) >= stack->high);
}

/* A walk that breaks in generated code would do so with any copy. On a stack of native code's own, a walk can
 * seem whole. */
static bool lacks_older_frames(struct recorded_jvm *jvm, const struct perf_sample *sample,
                               const struct walk *walk, enum walk_end end)
{
    if (end == WALK_TRUNCATED)
        return true;
    if (!walk_is_native_from(walk, end == WALK_WHOLE ? 0 : walk->depth - 1))
        return false;
    const struct java_stack *stack = java_stacks_find(&jvm->stacks, &jvm->jvm, sample->tid, sample->time);
    return stack->thread && (end == WALK_BROKEN || is_on_other_stack(walk, stack));
}

static void follow_demand(struct older_frames *older, struct source *source, unsigned step)
{
    older->demand = step ? MIN(older->demand + step, DEMAND_MAX) : older->demand - (older->demand > 0);
    if (source->want_late_copies && (older->demand == 0 || older->demand >= DEMAND_TO_START))
        source->want_late_copies(source, older->demand > 0);
}

static struct thread_places places_of(struct recorded_jvm *jvm, const struct perf_sample *sample)
{
    const struct java_stack *stack = java_stacks_find(&jvm->stacks, &jvm->jvm, sample->tid, sample->time);
    const struct vm_layout *layout = &jvm->java->layout;
    if (!stack->thread)
        return (struct thread_places){ sample->tid };
    return (struct thread_places){ sample->tid,
                                   stack->low,
                                   stack->high,
                                   stack->anchor + (uint64_t)layout->anchor_pc,
                                   stack->anchor + (uint64_t)layout->anchor_sp,
                                   stack->anchor + (uint64_t)layout->anchor_fp,
                                   stack->thread };
}

static enum walk_end walk_again(struct older_frames *older, const struct perf_sample *sample,
                                struct walk *walk, const struct late_copy *copy, struct place anchor)
{
    struct stack_copy stack = { copy->start, copy->bytes, copy->size };
    if (copy->start == stack_pointer(walk) + sample->stack_size) {
        arrclear(older->joined);
        append_bytes(&older->joined, sample->stack, sample->stack_size);
        append_bytes(&older->joined, copy->bytes, copy->size);
        stack = (struct stack_copy){ stack_pointer(walk), older->joined, arrlenu(older->joined) };
    }
    return walk_sample_with(walk, sample, stack, anchor);
}

/* NULL unless the walk has met a virtual thread. */
static struct carrier_reader *reader_for(struct recorded_jvm *jvm, const struct perf_sample *sample,
                                         struct walk *walk)
{
    return mounted_thread_of(walk) &&
                   java_stacks_find(&jvm->stacks, &jvm->jvm, sample->tid, sample->time)->thread
               ? mounted_thread_reader(walk, &jvm->stacks.layout)
               : NULL;
}

void older_frames_watch(const struct older_frames *older, struct recorded_jvm *jvm)
{
    if (older->names_virtual_threads && jvm->java && jvm->java->carriers)
        carrier_reader_watch(jvm->java->carriers);
}

/* A JVM that has no virtual threads yet gets its reader with the first sample of one. */
void older_frames_begin_watch(const struct older_frames *older, struct recorded_jvm *jvm)
{
    struct thread_layout layout = { 0 };
    if (!older->names_virtual_threads || !jvm->java || jvm->java->carriers || !jvm->jvm.structs ||
        thread_layout_load(&layout, jvm->jvm.structs))
        return;
    struct carrier_reader *reader = carrier_reader_create(jvm->java->memory, &layout);
    if (carrier_reader_has_work(reader))
        jvm->java->carriers = reader;
    else
        free(reader);
    older_frames_watch(older, jvm);
}

/* A chunk has no version, and the next yield can write other frames in the same place, under the same callee.
 * So only a late copy, which is of the sample's instant, can continue a sample. Returns whether one was
 * needed. */
static bool complete_virtual_thread(struct older_frames *older, struct carrier_reader *reader,
                                    struct walk *walk, const struct late_copy *copy)
{
    bool is_needed = walk->mount.lacks_frames;
    /* A yield moves the anchor to the entry before it writes to the chunk. */
    if (copy && copy->anchor.sp < walk->mount.entry_sp)
        mounted_thread_join(walk, &copy->carried);
    if (!older->names_virtual_threads ||
        carrier_reader_identify(reader, walk->mount.continuation, walk->time, &older->identity))
        return is_needed;
    if (!copy || !carrier_reader_name(reader, &copy->carried, &older->identity))
        older->identity.java_id = 0;
    return true;
}

enum walk_end older_frames_add(struct older_frames *older, struct source *source, struct recorded_jvm *jvm,
                               const struct perf_sample *sample, struct walk *walk, enum walk_end end)
{
    bool is_needed = lacks_older_frames(jvm, sample, walk, end);
    if (is_needed && end == WALK_BROKEN && walk_search_java_caller(walk)) {
        is_needed = false;
        end = WALK_WHOLE;
    }
    const struct late_copy *copy =
        source->late_readers ? late_readers_find(source->late_readers, sample) : NULL;
    /* The thread's id can have passed to another thread since it was described. */
    bool is_described = copy && copy->anchor_address == places_of(jvm, sample).anchor_sp;
    if (is_needed && copy)
        end = walk_again(older, sample, walk, copy, is_described ? copy->anchor : (struct place){ 0 });
    struct carrier_reader *reader = reader_for(jvm, sample, walk);
    bool needs_heap = reader && reader->thread_class &&
                      complete_virtual_thread(older, reader, walk, is_described ? copy : NULL);
    follow_demand(older, source, is_needed ? DEMAND_STEP : needs_heap ? HEAP_DEMAND_STEP : 0);
    if (source->late_readers) {
        struct thread_places places = places_of(jvm, sample);
        places.carrier = reader;
        late_readers_describe(source->late_readers, &places);
    }
    return is_needed && end == WALK_WHOLE && walk_is_native_from(walk, 0) ? WALK_BROKEN : end;
}

void older_frames_free(struct older_frames *older)
{
    arrfree(older->joined);
}
