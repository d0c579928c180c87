#include "attach/record/older_frames.h"

#include <sys/param.h>

#include "attach/events/kernel/late_readers.h"
#include "attach/unwind/machine.h"

/* Late copies start once three walks in some hundreds have ended early. They go on while one in 500 does, and
 * for up to 10,000 samples after the last. */
#define DEMAND_STEP 500U
#define DEMAND_TO_START (2 * DEMAND_STEP + 1)
#define DEMAND_MAX 10000U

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

static void follow_demand(struct older_frames *older, struct source *source, bool is_needed)
{
    older->demand =
        is_needed ? MIN(older->demand + DEMAND_STEP, DEMAND_MAX) : older->demand - (older->demand > 0);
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
                                   stack->anchor + (uint64_t)layout->anchor_fp };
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

enum walk_end older_frames_add(struct older_frames *older, struct source *source, struct recorded_jvm *jvm,
                               const struct perf_sample *sample, struct walk *walk, enum walk_end end)
{
    bool is_needed = lacks_older_frames(jvm, sample, walk, end);
    if (is_needed && end == WALK_BROKEN && walk_search_java_caller(walk)) {
        is_needed = false;
        end = WALK_WHOLE;
    }
    follow_demand(older, source, is_needed);
    struct late_readers *readers = source->late_readers;
    const struct late_copy *copy = NULL;
    struct thread_places places = { 0 };
    if (readers) {
        places = places_of(jvm, sample);
        late_readers_describe(readers, &places);
        copy = late_readers_find(readers, sample);
    }
    /* The thread's id can have passed to another thread since it was described. */
    if (is_needed && copy)
        end = walk_again(older, sample, walk, copy,
                         copy->anchor_address == places.anchor_sp ? copy->anchor : (struct place){ 0 });
    return is_needed && end == WALK_WHOLE && walk_is_native_from(walk, 0) ? WALK_BROKEN : end;
}

void older_frames_free(struct older_frames *older)
{
    arrfree(older->joined);
}
