/* All that a stack walk knows of one JVM, kept current by the agent's events or by a watch from outside. */
#pragma once

#include "attach/hotspot/code/interpreter.h"
#include "attach/unwind/mirror/blob_mirror.h"
#include "attach/unwind/mirror/interpreted_frames.h"

struct java_process {
    const struct jvm_memory *memory;
    struct vm_layout layout;
    struct invented_names *invented;
    struct code_cache cache;
    struct interpreter interpreter;
    struct code_bytes bytes;
    struct blob_mirror blobs;
    struct interpreted_frames interpreted;
    uint64_t return_barrier;         /* where a virtual thread's last thawed frame returns to; or 0 */
    uint64_t entry_method;           /* Continuation.enterSpecial, once a walk has met it */
    struct carrier_reader *carriers; /* NULL until a walk has needed it */
    struct code_watch *watch;        /* NULL if the agent reports the code */
    uint64_t start_watched_until;    /* 0 once the interpreter is known to be whole */
    unsigned sender_sp_register;     /* left to the machine's rules; 0 until they have found it */
    bool keeps_frame_pointers, is_low_overhead;
    bool is_walked; /* otherwise blobs are read for their tier, and not kept */
};

/* memory and invented must outlive the result. is_low_overhead: it is sampled too rarely for large caches to
 * pay.
 */
struct java_process *java_process_create(const struct jvm_memory *memory, const struct vm_layout *layout,
                                         struct invented_names *invented, bool is_low_overhead);
void java_process_free(struct java_process *java); /* accepts NULL */

/* Also adds to load what JVMTI leaves out: the tier, and on JDK 8 and 11 the stubs at the method's end. */
void java_process_note_load(struct java_process *java, uint64_t time, struct wire_load *load);
void java_process_note_unload(struct java_process *java, uint64_t time, uint64_t address);

/* Finds the interpreter and the stubs that a walk must know, in a JVM that has finished starting. */
void java_process_locate(struct java_process *java, struct code_reader *reader);

/* In place of the agent's events. Takes over reader. */
void java_process_watch(struct java_process *java, struct code_reader *reader, bool with_code);

/* For a watched one, before each round of samples. A JVM that starts slowly, on a full machine or with a heap
 * to touch, can be met before it has generated what a walk must know. */
void java_process_follow_start(struct java_process *java);

/* For a watched one whose history has ended, and is to begin anew. It forgets its code, but keeps the methods
 * among these records of that history, so that the next one need not get them from the JVM again. */
void java_process_end_history(struct java_process *java, const struct wire_head *const *records,
                              size_t count);

/* After that, once the new history has begun at time. */
void java_process_begin_anew(struct java_process *java, uint64_t time);

/* For an address in the stack of a sample of this time: false if it is in the code cache, and the watch
 * cannot tell in what. is_proved if the code there was certainly running. */
bool java_process_names(struct java_process *java, uint64_t address, uint64_t time, bool is_proved);

/* Whether the JVM is freeing code or classes, so that samples should not wait long. */
bool java_process_is_urgent(const struct java_process *java);
