/* Finds the JVMs that this process can see, in containers too. Attaches to none. */
#pragma once

#include "attach/hotspot/settings.h"

struct jvm_entry {
    pid_t pid, inner_pid;
    uid_t uid;
    bool in_container, openj9;
    struct jvm_version version;
    char *main, *container; /* see container_name */
    double cpu;             /* percent of one CPU, once measured */
};

/* An stb array in order of pid. */
struct jvm_entry *discovery_list(void);
void discovery_free(struct jvm_entry *entries);

/* Watches them for this long, and puts the busiest first. */
void discovery_measure(struct jvm_entry *entries, uint64_t time);

/* target is a pid, a thread id, or the main class or jar of exactly one JVM. */
int discovery_find(const char *target, pid_t *pid, struct error *err);
