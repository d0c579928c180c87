/* The virtual threads of a thread dump. A scan lists them all, and has the stacks of those without a carrier.
 * The others get theirs when their carrier is caught. */
#pragma once

#include "attach/hotspot/virtual/virtual_scan.h"
#include "attach/thread_dump/frozen_stacks.h"

/* Set the first three members, and leave the rest zero. */
struct virtual_dump {
    struct jvm *jvm;
    struct virtual_threads *threads;
    struct frozen_stacks stacks; /* without live stacks on a machine that has no walk */

    struct {
        uint64_t key; /* a Java id */
        size_t value; /* in the dump's threads */
    } * indices;
    struct stackless_thread {
        uint64_t key;
        uint64_t carrier; /* the JavaThread, or 0 */
        bool has_ended;
    } * stackless;
    struct unlisted_owner {
        uint64_t key;
        const char *value; /* its name */
    } * owner_names;
    struct scan_gaps gaps;
    bool was_cut_short;
};

void virtual_dump_scan(struct virtual_dump *dump);

/* Reads the threads again that have no stack yet. Returns the JavaThreads that carry some, as an stb array.
 */
uint64_t *virtual_dump_retry(struct virtual_dump *dump);

/* As thread_states_read. After the scan, it also finds a monitor's owner that only a chunk tells of. */
bool virtual_dump_read_platform(struct virtual_dump *dump, struct thread_states *states, uint64_t java_thread,
                                struct thread_state *state);

/* The thread as a dump has it, without its stack and its carrier. */
struct dumped_thread virtual_dump_describe(struct virtual_dump *dump, const struct virtual_thread *thread);

/* A thread with its stack. It replaces an earlier reading. */
void virtual_dump_put(struct virtual_dump *dump, struct dumped_thread thread);

/* Passes each of the threads that is still there to take. ids is an stb array. False if the deadline has
 * passed, or a pause of the JVM does not end. */
typedef void virtual_thread_handler(void *context, const struct virtual_thread *thread);
bool virtual_dump_read_again(struct virtual_dump *dump, const uint64_t *ids, uint64_t deadline,
                             virtual_thread_handler *take, void *context);

/* Removes the threads that have ended, and writes the notes. Nothing may be put afterwards. */
void virtual_dump_finish(struct virtual_dump *dump);

void virtual_dump_free(struct virtual_dump *dump);
