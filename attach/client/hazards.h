/* Foresees, from outside, where asking a JVM would harm it or get no answer. Nothing here changes anything,
 * and only an agent that is there already may be asked how it is. Each returns 0, -ESRCH, or a hazard with a
 * cause of one clause. */
#pragma once

#include <errno.h>

#include "attach/hotspot/jvm.h"

enum hazard {
    /* These would kill the JVM, or cannot be answered. Nothing overrides them. */
    HAZARD_NO_ROOM = -2 * ERRNO_MAX, /* HotSpot exits if it cannot start its listener, or allocate */
    HAZARD_ASLEEP,                   /* stopped or frozen */
    HAZARD_ATTACH_OFF,               /* or it cannot be told whether it is, or the socket is gone for good */
    HAZARD_NO_SIGNAL,                /* -Xrs without a socket */
    HAZARD_NO_TMP,                   /* missing or read-only */
    HAZARD_NO_AGENT,                 /* attaching works, but our agent cannot be loaded */
    HAZARD_OLD_JDK,                  /* it can crash; only force overrides this */

    /* These only pause or slow the JVM, so a user may insist. */
    HAZARD_LONG_REPLAY,
    HAZARD_VIRTUAL_THREADS,
};

static inline bool hazard_is_only_a_cost(int code)
{
    return code == HAZARD_LONG_REPLAY || code == HAZARD_VIRTUAL_THREADS;
}

/* Of any attach command: one of the first five, or -ESRCH if the JVM has ended. */
int hazard_of_attach(struct jvm *jvm, struct error *err);

/* Of having the agent follow the JVM's code: any of them, and a mere cost only if there is nothing worse. */
int hazard_of_agent(struct jvm *jvm, bool force, struct error *err);

/* Likewise of a recording's history, for which even an agent that is there already needs a replay. A
 * recording can do without the agent, so here the cost to virtual threads counts even before the first one
 * has started. */
int hazard_of_history(struct jvm *jvm, bool force, struct error *err);

/* Of having it sample allocations, which needs no code events: none is a mere cost. */
int hazard_of_allocations(struct jvm *jvm, const char *events, struct error *err);

/* Likewise of having it hook the allocator. */
int hazard_of_hooks(struct jvm *jvm, struct error *err);

/* Of having the agent write to /tmp, which need not be where the attach socket is. */
int hazard_of_map_file(struct jvm *jvm, struct error *err);

/* The parts of those, in their order. */
int hazard_of_waiting(struct jvm *jvm, struct error *err);
int hazard_of_signal(struct jvm *jvm, struct error *err);  /* for a JVM without a socket */
int hazard_of_request(struct jvm *jvm, struct error *err); /* for one with a socket */
int hazard_of_loading(struct jvm *jvm, struct error *err);
int hazard_of_old_jdk(struct jvm *jvm, struct error *err);
int hazard_of_replay(struct jvm *jvm, struct error *err);
int hazard_to_virtual_threads(struct jvm *jvm, struct error *err);
