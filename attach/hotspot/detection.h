/* What a process gives away about the JVM in it: by its mappings or, where those are closed to us, by its
 * counters and threads. */
#pragma once

#include <limits.h>

#include "attach/hotspot/hsperfdata.h"
#include "attach/os/process.h"

struct mapped_file {
    uint64_t start, end; /* of its first mapping; 0 if it is not mapped */
    bool deleted;
    char path[PATH_MAX];
};

struct jvm_detection {
    struct mapped_file libjvm, hsperfdata;
    bool launcher, code_cache, openj9, musl, agent;
    bool jdk_agent; /* for -javaagent or a debugger */
    bool is_hidden; /* see detection_read_hidden; then none of the above is known, but for a guess at musl */
    size_t mapping_count;
    char renamed_agent[NAME_MAX + 1]; /* the agent's file, if its name does not tell what it is */
};

int detection_read(struct jvm_detection *detected, const struct process *process);

/* The kernel hides the mappings, root and memory of a process from its own user if it holds a capability or
 * has changed its user, as under jsvc. Attaching needs none of them, as long as its /tmp is ours. False if
 * that is not so, or nothing proves it to be a JVM. The caller frees counters->bytes. */
bool detection_read_hidden(struct jvm_detection *detected, const struct process *process,
                           struct hsperfdata *counters);
