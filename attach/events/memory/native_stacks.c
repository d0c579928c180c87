#include "attach/events/memory/native_stacks.h"

#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/os/sample_clock.h"
#include "attach/os/threads.h"

/* The search for a container's thread that has ended reads a file for each other thread. Searches may use up
 * this much time at once, and in the long run get one part in SEARCH_REST_FACTOR. */
#define SEARCH_BURST (100 * MILLISECOND)
#define SEARCH_REST_FACTOR 10

struct native_stacks native_stacks_of(struct event_sink *sink, struct sampled_jvm *jvm)
{
    return (struct native_stacks){ sink, jvm, { &jvm->jvm->process, false, sink->take_record, sink } };
}

/* What is new has been mapped since the last reading, and stock perf needs it before its first sample. */
void native_stacks_follow_mappings(struct native_stacks *stacks)
{
    uint64_t now = sample_clock_now(), next_look = stacks->mappings.next_look;
    proc_records_mappings(&stacks->mappings, stacks->mappings_time);
    stacks->has_fresh_mappings = stacks->mappings.next_look != next_look;
    if (stacks->has_fresh_mappings)
        stacks->mappings_time = now;
}

/* Code can only be added to a history at its end, which other samples have moved on while this one was on its
 * way. So it is dated there, a few milliseconds late, if no code can have been freed meanwhile. */
static uint64_t time_for_history(const struct sampled_jvm *jvm, uint64_t time)
{
    uint64_t end = load_sink_last_time(jvm->invented->sink);
    if (!jvm->java->watch || time >= end)
        return time;
    blob_mirror_advance(&jvm->java->blobs, end);
    return time >= jvm->java->watch->sure_from ? end : time;
}

static enum walk_end walk_block(struct walk *walk, const struct wire_native_sample *block)
{
    const struct perf_event_attr attr = { .sample_regs_user = walk_sampled_registers(walk->machine) };
    enum walk_end end = walk_sample(walk, &(struct perf_sample){ .attr = &attr,
                                                                 .registers = block->registers,
                                                                 .stack = (const char *)(block + 1),
                                                                 .stack_size = block->stack_size });
    return end == WALK_BROKEN && walk_search_java_caller(walk) ? WALK_WHOLE : end;
}

static bool has_unseen_code(const struct native_stacks *stacks, const struct walk *walk)
{
    for (size_t i = 0; i < walk->depth; i++)
        if (walk->frames[i] < INVENTED_START && !proc_records_has_seen(&stacks->mappings, walk->frames[i]))
            return true;
    return false;
}

/* While collections follow each other closely, every sample comes too late to prove what new code was there.
 * A walk as of now puts that code into the history, for the samples to come. */
static void meet_new_code(struct walk *walk, const struct wire_native_sample *block)
{
    blob_mirror_look(&walk->java->blobs);
    walk->time = walk->java->watch->look_time;
    walk_block(walk, block);
}

/* The walk begins in the caller of the function, so no frame of the agent's is in it. */
static void find_chain(struct native_stacks *stacks, const struct wire_native_sample *block, uint64_t time)
{
    struct walk *walk = stacks->sink->begin_walk(stacks->sink, stacks->jvm);
    walk->time = time;
    enum walk_end end = walk_block(walk, block);
    if (!stacks->has_fresh_mappings && has_unseen_code(stacks, walk)) {
        stacks->mappings.next_look = 0;
        native_stacks_follow_mappings(stacks);
        stacks->has_fresh_mappings = true;
        end = walk_block(walk, block);
    }
    if (walk->depth == WALK_DEPTH_MAX) {
        walk->depth--;
        end = WALK_TRUNCATED;
    }
    memmove(walk->frames + 1, walk->frames, walk->depth++ * sizeof(*walk->frames));
    walk->frames[0] = block->function;
    arrclear(stacks->chain);
    arrput(stacks->chain, (uint64_t)PERF_CONTEXT_USER);
    stacks->sink->end_walk(stacks->sink, end, 0, &stacks->chain);
    if (end == WALK_BROKEN && walk->java->watch && time < walk->java->watch->sure_from)
        meet_new_code(walk, block);
}

static pid_t find_outer_id(struct native_stacks *stacks, pid_t inner)
{
    uint64_t now = sample_clock_now();
    bool may_search = stacks->next_search <= now + SEARCH_BURST * SEARCH_REST_FACTOR;
    pid_t tid = outer_ids_find(&stacks->outer_ids, stacks->jvm->jvm, inner, (uint64_t)inner, may_search);
    stacks->next_search = MAX(stacks->next_search, now) + (sample_clock_now() - now) * SEARCH_REST_FACTOR;
    return tid;
}

/* A thread that has renamed itself since would now give a Java name that it did not have then. So that one,
 * like one that cannot be found, goes by the kernel's name at the time, under an id of its own. */
static struct raw_thread find_thread(struct native_stacks *stacks, const struct wire_native_sample *block)
{
    char name[sizeof(block->thread)];
    pid_t tid = find_outer_id(stacks, block->tid);
    if (!tid ||
        (threads_read_name(&stacks->jvm->jvm->process, tid, name) && strcmp(name, block->thread) != 0))
        return (struct raw_thread){ block->tid | FOREIGN_THREAD_IDS, block->thread };
    return (struct raw_thread){ tid, .kernel_name = block->thread };
}

void native_stacks_describe(void *context, const struct wire_native_sample *block, struct raw_sample *sample)
{
    struct native_stacks *stacks = context;
    sample->jvm = stacks->jvm;
    sample->pid = stacks->jvm->jvm->pid;
    sample->thread = find_thread(stacks, block);
    sample->time = time_for_history(stacks->jvm, sample->time);
    find_chain(stacks, block, sample->time);
    sample->chain = stacks->chain;
    sample->chain_size = arrlenu(stacks->chain);
}

void native_stacks_free(struct native_stacks *stacks)
{
    proc_records_free(&stacks->mappings);
    outer_ids_free(&stacks->outer_ids);
    arrfree(stacks->chain);
}
