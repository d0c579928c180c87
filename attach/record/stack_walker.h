/* Turns the kernel's copies of stacks into call chains, and has their native addresses named. */
#pragma once

#include "attach/record/native_namer.h"
#include "attach/record/older_frames.h"

struct stack_walker {
    struct native_namer *namer; /* borrowed; may be NULL */
    struct native_code native;  /* the caller passes the mappings to it */
    uint64_t depth_limit;       /* of a chain that the kernel makes, unless its event has its own */
    uint64_t precise;           /* samples that could not be walked, being of a precise event */
    struct older_frames older_frames;
    struct walk walk;
    uint64_t chain[PERF_RECORD_SIZE_MAX / 8 + WALK_DEPTH_MAX + 2];
};

struct stack_walker *stack_walker_create(void);
void stack_walker_free(struct stack_walker *walker);

/* Sets the chain and the ip of a sample of the kernel's, which last until the next one. jvm is NULL for any
 * other process. */
void stack_walker_take(struct stack_walker *walker, struct recorded_jvm *jvm, struct raw_sample *sample);

/* For a walk that was made in walker->walk: has its frames named, and returns the invented address of the
 * root that says why it ends early, or 0. */
uint64_t stack_walker_name_walk(struct stack_walker *walker, enum walk_end end);
