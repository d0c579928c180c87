/* Finds each JVM in sight once: those that are running, and those that start later. A JVM starts threads, so
 * only the ids that the kernel has given out since the last look need looking at, however many processes
 * there are. */
#pragma once

#include "attach/hotspot/jvm.h"

struct arrival_verdict;

/* All zero at first. */
struct arrivals {
    long last_id;
    uint64_t next_listing, look;
    struct arrival_verdict *verdicts; /* an stb map */
    pid_t *candidates, *starting;     /* stb arrays */
};

void arrivals_look(struct arrivals *arrivals);

/* Of those that the looks have found: returns 1 and opens jvm, or 0 if there is no more, or fails for a JVM
 * that is not supported. */
int arrivals_next(struct arrivals *arrivals, struct jvm *jvm, struct error *err);

/* For a JVM from arrivals_next that cannot be taken in yet: the next look finds it again. Returns true the
 * first time. */
bool arrivals_put_off(struct arrivals *arrivals, pid_t pid);

void arrivals_free(struct arrivals *arrivals);
