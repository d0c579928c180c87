/* What is to be sampled, and how. */
#pragma once

#include "attach/store/event_types.h"

#define STACK_COPY_MAX 65528

enum stack_mode { STACKS_AUTO, STACKS_FP, STACKS_COPY, STACKS_NONE };

/* A recording that runs for days at a low rate trades some promptness for memory and wake-ups. Times are in
 * nanoseconds. */
struct pace {
    uint64_t round; /* between two rounds of samples; a stack must be walked while its code still exists */
    uint64_t urgent_round; /* the same while a JVM frees code, or its threads end before they are named */
    uint64_t mappings;     /* between two full readings of a process's mappings */
    bool is_low_overhead;  /* it keeps small caches and budgets */
};

extern const struct pace usual_pace, always_on_pace;

struct sampling {
    enum event_type *events; /* an stb array, in the user's order */
    const char
        *perf_event; /* what EVENT_KERNEL stands for, as for `perf record -e`; NULL for the CPU's time */
    char *const *perf_options; /* ends in NULL */
    uint64_t frequency;        /* 0 for each event's default */
    uint64_t interval;         /* in bytes, for the events that count those; 0 for their defaults */
    enum stack_mode stacks;    /* not STACKS_AUTO, by the time that a producer starts */
    uint64_t stack_size;       /* a multiple of 8 */
    const struct pace *pace;
};

/* Which processes are sampled. */
enum process_scope {
    PROCESS_TREE,     /* one that is running, and those that it starts */
    PROCESS_LAUNCHED, /* likewise, but it has yet to run its program */
    PROCESS_SET,      /* several, which may come and go; their children do not count */
};
