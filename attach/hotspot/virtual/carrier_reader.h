/* Reads what a stack walk needs of the virtual thread on a carrier. It takes as few reads as it can, since
 * the carrier may be waiting for them, and it can be copied to another thread of ours. */
#pragma once

#include "attach/hotspot/heap/java_strings.h"
#include "attach/hotspot/virtual/virtual_thread.h"

struct carrier_reader {
    struct thread_layout layout;
    struct java_heap heap;
    struct java_strings strings;
    uint64_t thread_class, chunk_class; /* the former is 0 if this JVM's classes are not as expected */

    /* Offsets of fields. Early updates of JDK 21 have a chunk's argument_words in place of its bottom. */
    int64_t id, name, continuation, task, tail;
    int64_t parent, size, sp, bottom, argument_words, stack;

    uint64_t task_class; /* of a continuation's task, once one has been seen */
    int64_t task_thread;
    struct heap_phase phase;
    uint64_t phase_time; /* when that was first seen; 0 if never */
};

/* The caller frees the result. memory must outlive it. */
struct carrier_reader *carrier_reader_create(const struct jvm_memory *memory,
                                             const struct thread_layout *layout);

/* Makes a copy that needs nothing of the original, and reads through memory. */
void carrier_reader_clone(struct carrier_reader *copy, const struct carrier_reader *reader,
                          const struct jvm_memory *memory);

struct carried_thread {
    uint64_t object, java_id, continuation; /* all 0 if there is none */
    struct stack_chunk *chunks;             /* an stb array, innermost first, without the empty ones */
};

/* For this JavaThread, of which the caller proves that it has run no Java code meanwhile. False, with *thread
 * empty, if it carries none, a collector was in the way, or the chunks have more than size_max bytes. */
bool carrier_reader_read(const struct carrier_reader *reader, uint64_t carrier, size_t size_max,
                         struct carried_thread *thread);

bool carried_threads_are_equal(const struct carried_thread *a, const struct carried_thread *b);
void carried_thread_free(struct carried_thread *thread); /* leaves it empty */

struct thread_identity {
    uint64_t java_id;
    char name[JAVA_TEXT_MAX + 1]; /* "" if it has none */
};

/* For a thread that was read a little earlier. False if its object has moved since. */
bool carrier_reader_name(struct carrier_reader *reader, const struct carried_thread *thread,
                         struct thread_identity *identity);

/* Whether the JVM has ever made a virtual thread. */
bool carrier_reader_has_work(const struct carrier_reader *reader);

/* Notes the heap's phase, so that samples from now on can be identified. */
void carrier_reader_watch(struct carrier_reader *reader);

/* For the thread whose Continuation had this address in a stack at this time of the samples' clock. False
 * unless no object can have moved since, which an earlier call of this or of the above must have shown. */
bool carrier_reader_identify(struct carrier_reader *reader, uint64_t continuation, uint64_t time,
                             struct thread_identity *identity);
