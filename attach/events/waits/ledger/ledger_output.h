/* Where the parts of a thread's ledger write their samples. */
#pragma once

#include "attach/store/raw_sample.h"

/* What the ledgers of one JVM share. */
struct ledger_sink {
    void (*take)(struct ledger_sink *sink, struct raw_sample sample);
    uint64_t (*marker)(struct ledger_sink *sink, const char *name);

    /* How often the thread has gone to sleep. It is slow, and 0 if that is unknown. */
    uint64_t (*count_sleeps)(struct ledger_sink *sink, pid_t tid);

    uint64_t clock_period; /* of the kernel's samples */
    uint64_t patience;     /* for how long time can wait for a stack */

    /* A clock for each thread misses short lives. The time that those are estimated to have run, less the
     * samples that they did get, is written without a stack. */
    bool clock_misses_short_threads;
    int64_t unsampled_time;

    uint64_t fraction; /* as below, for threads that have no ledger */
};

struct ledger_output {
    struct ledger_sink *sink;
    pid_t tid;
    uint64_t start;    /* of the thread, or of the recording or segment */
    uint64_t now;      /* of the last look */
    uint64_t fraction; /* of a millisecond, carried over to the next sample */
};

/* All zero is none. */
struct kept_stack {
    uint64_t *chain;   /* an stb array, as in a raw_sample; empty if the frames are unknown */
    size_t user_start; /* the frames before it are the kernel's, or tell what the thread waits for */
    uint64_t time;     /* when it last held */
    bool is_named;     /* its thread, for that time */
    pid_t thread;      /* the virtual thread whose stack it is; 0 if it is the ledger's own thread's */
};

/* to keeps its own array. */
void kept_stack_copy(struct kept_stack *to, const struct kept_stack *from);
void kept_stack_clear(struct kept_stack *stack);

/* Whether they have the same frames and the same thread. */
bool kept_stacks_are_equal(const struct kept_stack *a, const struct kept_stack *b);

/* Whether it has frames, and is new enough to stand for time that has no stack of its own. */
bool kept_stack_is_recent(const struct kept_stack *stack, const struct ledger_output *output);

/* Writes this much time, in nanoseconds. sample has all but the weight, the thread, the time and the chain.
 * With a marker, that takes the place of the frames before user_start. stack may be NULL. */
void ledger_output_write(struct ledger_output *output, uint64_t time, struct raw_sample sample,
                         const struct kept_stack *stack, const char *marker);

static inline struct time_span span_between(uint64_t start, uint64_t end)
{
    return (struct time_span){ start, end > start ? end - start : 0 };
}
