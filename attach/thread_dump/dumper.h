/* The state of a thread dump while it is taken. It stays inside this folder. */
#pragma once

#include "attach/events/kernel/single_sample.h"
#include "attach/thread_dump/virtual_dump.h"
#include "attach/unwind/resting_thread.h"

struct wanted_thread {
    struct dumped_thread found;
    uint64_t java_thread; /* 0 for any other */
    struct single_sample sample;
    int waking_rounds;
    size_t replaces; /* the index of an earlier reading in the dump, plus 1; or 0 */

    struct dumped_thread mounted; /* the virtual thread on it, without its frames */
    size_t mounted_frames;        /* how many of the innermost frames are that one's; 0 if there is none */
    int unproved_tries;
};

struct dumper {
    struct thread_dump *dump;
    struct jvm *jvm;
    struct java_threads *threads;
    struct thread_states states;
    struct live_stacks *stacks; /* NULL on a machine that has no walk */
    struct virtual_dump virtual;
    struct resting_thread resting;
    struct single_sampler sampler;
    struct wanted_thread *wanted;

    bool is_last_round;
    bool met_pause, met_pending_owner; /* in this round */
    size_t open_samples;
    struct error no_sampling; /* its code is 0 while sampling works */
    int kernel_failure;
    bool lacks_native_frames;
    size_t uncaught, unnamed;
};

/* In carriers.c. Sets the mounted thread by the walk that has just been named. False if a later try may do
 * better; the frames then stay the carrier's. */
bool carriers_find_mounted(struct dumper *dumper, struct wanted_thread *wanted, struct walk *walk,
                           bool is_sample);

/* Likewise. Moves the mounted thread's frames and wait into the dump, under its own name. */
void carriers_put_mounted(struct dumper *dumper, struct wanted_thread *wanted);

/* In dump_notes.c. */
void dump_notes_write(const struct dumper *dumper, bool needs_only_java);
