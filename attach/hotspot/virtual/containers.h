/* Where the JDK keeps its virtual threads. Those that were started directly are in one set. Each executor has
 * a set, and a registry lists the executors. Each StructuredTaskScope has a set too, to which only its owner
 * leads. */
#pragma once

#include "attach/hotspot/virtual/concurrent_set.h"

#define ROUTE_MAX 60

enum route_origin { FROM_ROOT, FROM_REGISTRY, FROM_PLATFORM_THREAD };

/* The way to some sets, which stays valid when objects move. Each hash picks a member of the sets so far, and
 * leads on to that member's sets: an executor's, or those of a thread's scopes. Unused parts are zero. */
struct route {
    uint64_t java_thread; /* for FROM_PLATFORM_THREAD */
    enum route_origin origin;
    uint32_t length;
    uint32_t hashes[ROUTE_MAX];
};

/* Its members are executors, where those of any other are threads. */
static inline bool route_is_registry(const struct route *route)
{
    return route->origin == FROM_REGISTRY && route->length == 0;
}

/* Set the first member, and leave the rest zero. */
struct containers {
    struct java_threads *threads;
    uint64_t newest_class;                            /* of the JDK's, when they were last searched */
    bool has_scopes;                                  /* the JVM may have a StructuredTaskScope */
    uint64_t class, root_class;                       /* ThreadContainers, and its root container's */
    int64_t registry, root, root_threads, root_count; /* static fields; one of the last two is missing */
};

/* Searches the classes that the JDK has loaded since the last call, unless all have been found. */
void containers_update(struct containers *containers);

/* Replaces the content of an stb array with the sets at the end of a route. False if some may be missing. */
bool containers_follow(struct containers *containers, const struct jdk_objects *objects,
                       const struct route *route, struct concurrent_set **sets);

/* After FROM_ROOT has been followed: the directly started threads that the JVM counts but does not list. */
uint64_t containers_count_untracked(const struct containers *containers, const struct jdk_objects *objects);
