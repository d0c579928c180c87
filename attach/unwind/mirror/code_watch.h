/* Follows a JVM's code without an agent: a blob is read, and goes into the history, when a sample first meets
 * it. That is a little after the sample was taken, and the code may have been freed since. But HotSpot frees
 * code that has run only after it has unloaded classes or cleaned the cache twice, and it counts both. So the
 * counts tell from which time on all code that ran is still in its place. An earlier sample gets a name only
 * from code that was known before. */
#pragma once

#include "attach/hotspot/code/load_draft.h"
#include "attach/unwind/mirror/carried_loads.h"

/* Before JDK 20 the cache is cleaned without a collection, and only libjvm.so's symbol table leads to that
 * count. Without it, this is taken to be too short for code to run, be swept twice, and be replaced. */
#define UNCOUNTED_LIFETIME (200 * MILLISECOND)

struct code_watch {
    struct code_reader *reader;
    struct load_sink sink;
    bool with_code;
    struct carried_loads carried;

    uint64_t sure_from;   /* code that ran from this time on was in its place at look_time */
    uint64_t look_time;   /* of the last reading of the counts */
    uint64_t change_time; /* when sure_from last moved */
    uint64_t cycle_time;  /* when the cleaning cycles were first seen at their count */
    struct code_age age;
    uint32_t unloadings; /* at most this many collections have unloaded classes */
    bool has_ended;      /* the JVM has */

    uint64_t stubs_time; /* of the last look for stubs that were added to a blob */
};

/* Takes over reader. sink takes the code that is met. */
struct code_watch *code_watch_create(struct code_reader *reader, struct load_sink sink, bool with_code);
void code_watch_free(struct code_watch *watch); /* accepts NULL */

/* Reads the counts. The more often this is done, the fewer samples are in doubt after a change. */
void code_watch_look(struct code_watch *watch);

/* Whether code has just been freed. More may follow, so samples should not wait long. */
bool code_watch_is_urgent(const struct code_watch *watch);

/* These are for a sample of this time, which is not after look_time. */

/* Whether known, which an earlier sample met, was in its place. */
bool code_watch_confirm(struct code_watch *watch, struct blob *known, uint64_t pc, uint64_t time);

/* Reads the blob that was at pc, and passes it to the sink. False if there is none, or it is in doubt. */
bool code_watch_meet(struct code_watch *watch, uint64_t pc, uint64_t time, struct blob *blob);

/* The sample proves that known ran, and is no mere guess. That saves looking at it for a while. */
void code_watch_note_running(struct code_watch *watch, struct blob *known, uint64_t pc, uint64_t time);
