/* What a method in a waiting thread's stack says about the wait, by its name. */
#pragma once

enum method_role {
    /* The innermost frame is one of the JVM's stubs. */
    ROLE_SAFEPOINT,
    ROLE_ALLOCATION,
    ROLE_MONITOR,

    /* Native methods that wait, and their closest callers. */
    ROLE_COLLECTION, /* System.gc */
    ROLE_NETWORK,
    ROLE_ACCEPT,
    ROLE_SELECT,
    ROLE_DISK,
    ROLE_FILE, /* it can also be a pipe, a terminal or a socket */

    /* The means of waiting, which do not tell what for. */
    ROLE_SLEEP,
    ROLE_PARK,
    ROLE_OBJECT_WAIT,
    ROLE_CONDITION,
    ROLE_ACQUIRE,
    ROLE_TAKE,   /* from a queue */
    ROLE_POLLER, /* a virtual thread parks there until a socket or a pipe is ready */
    ROLE_HELPER,

    ROLE_REENTRANT_LOCK,
    ROLE_READ_WRITE_LOCK,
    ROLE_STAMPED_LOCK,
    ROLE_AWAITS_WORK, /* if it waits itself, and not in something that it calls */
    ROLE_RUNS_TASK,
    ROLE_PIPE,  /* JDK 25 reads one as it does a socket */
    ROLE_YIELD, /* takes a virtual thread off its carrier, whatever for */
    ROLE_JDK,

    /* The application's, and its libraries'. */
    ROLE_ENTRY,    /* run, call, main or a lambda */
    ROLE_TRANSFER, /* reads, writes or connects */
    ROLE_BORROW,   /* from a pool of connections or the like */
    ROLE_APPLICATION,
};

/* name is like java.lang.Thread.sleep. */
enum method_role method_role_of(const char *name);
