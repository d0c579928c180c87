/* Whose a JVM's map is, and borrowing it from them. */
#pragma once

#include <sys/stat.h>

#include "attach/maps/map_publisher.h"

bool map_is_kept_by_agent(struct jvm *jvm);

/* And not only written at the exit. */
bool map_is_kept_current(struct jvm *jvm);

/* In nanoseconds since it was written. */
uint64_t map_age(const struct stat *map);

/* False for a map of an earlier process with the same pid, which would give wrong names. start_time is as in
 * struct process. */
bool map_is_of_process(const struct stat *map, uint64_t start_time);

struct map_loan {
    bool is_kept_by_agent;
    bool has_inner, has_outer; /* set aside in the JVM's /tmp, and in ours if that is another */
};

/* For a command that needs the map in a style of its own while it runs, and asks with the option borrow. */
struct map_loan map_borrow(struct jvm *jvm);

/* May ask the agent, within the JVM's deadline. */
int map_give_back(struct jvm *jvm, const struct map_loan *loan, struct error *err);
