/* What the Java frames of a waiting thread say about its wait. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "attach/events/waits/causes/method_roles.h"
#include "attach/store/event_types.h"

/* All zero is one without frames. Sets have a bit for each role. */
struct wait_site {
    unsigned depth;
    enum method_role call;   /* of the innermost frame */
    enum method_role waiter; /* of the innermost that is no mere means of waiting */
    bool has_waiter;
    uint32_t means; /* the set of the frames inside the waiter */
    uint32_t inner; /* the set of the first few frames */
    uint32_t all;
    unsigned own_methods; /* the application's, not counting those that only begin a thread or a task */
    bool is_whole;        /* the frames went down to the thread's first */
    uint64_t name_hash;   /* of the innermost method */
};

/* Adds a frame, from the innermost on. False once no further frame can change the outcome. */
bool wait_site_add(struct wait_site *site, enum method_role role);

static inline bool wait_site_calls(const struct wait_site *site, enum method_role role)
{
    return site->depth > 0 && site->call == role;
}

/* Whether the thread is parked for a lock. *class is set to the lock's, or to NULL if the frames do not tell.
 */
bool wait_site_parks_for_lock(const struct wait_site *site, const char **class);

/* For a thread that sleeps, is parked, or is in Object.wait. */
bool wait_site_awaits_work(const struct wait_site *site);

/* For a thread in epoll or the like: STATE_IDLE, unless it does that to wait for one transfer. */
enum sample_state wait_site_selector_state(const struct wait_site *site);

/* For a thread in a native method. STATE_OTHER_WAIT if only the kernel can tell. */
enum sample_state wait_site_native_state(const struct wait_site *site);

/* For an unmounted virtual thread that waits for neither a lock nor a carrier. */
enum sample_state wait_site_unmounted_state(const struct wait_site *site);
