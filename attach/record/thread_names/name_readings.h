/* Reads the Java names of a recorded JVM's threads, again and again, at little cost while they stay the same.
 * Times are on the clock of the samples. */
#pragma once

#include "attach/hotspot/threads/java_threads.h"

/* Set jvm, which must outlive it, and leave the rest zero. */
struct named_jvm {
    struct jvm *jvm;
    struct java_threads *threads; /* NULL while they cannot be read */
    uint64_t listed;              /* when the list was last read */
    struct {
        pid_t key; /* as in the list */
        char *value;
    } * first_names; /* from before sampling began */
};

void named_jvm_free(struct named_jvm *named); /* frees named too */
void named_jvm_read_first_names(struct named_jvm *named);

/* One thread's name as last read. All zero at first. */
struct read_name {
    char *text; /* its owner frees it */
    struct name_source source;
    uint64_t time;
};

/* A first reading is new if the thread had another name before sampling began. A reading is impossible
 * while no thread of the JVM can be read, and has to wait while a collector pauses the JVM. */
enum reading { READING_IMPOSSIBLE, READING_PAUSED, READING_FAILED, READING_SAME, READING_NEW };

/* seen is when the thread was last known to live. */
enum reading read_name_renew(struct read_name *name, struct named_jvm *named, pid_t tid, uint64_t seen,
                             uint64_t now);
