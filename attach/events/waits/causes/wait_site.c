#include "attach/events/waits/causes/wait_site.h"

#define BIT(role) ((uint32_t)1 << (role))

/* A socket is known by the native method or its caller, and what it is used for a little further on. */
#define NETWORK_DEPTH 2
#define INNER_DEPTH 7

#define DEPTH_MAX 48
#define OWN_METHODS_MAX 2

bool wait_site_add(struct wait_site *site, enum method_role role)
{
    if (role == ROLE_YIELD)
        return true;
    if (site->depth++ == 0)
        site->call = role;
    if (!site->has_waiter && role >= ROLE_SLEEP && role <= ROLE_HELPER) {
        site->means |= BIT(role);
    } else if (!site->has_waiter) {
        site->waiter = role;
        site->has_waiter = true;
    }
    if (site->depth <= (role == ROLE_NETWORK ? NETWORK_DEPTH : INNER_DEPTH))
        site->inner |= BIT(role);
    site->all |= BIT(role);
    site->own_methods += role > ROLE_ENTRY;
    bool is_settled = site->waiter == ROLE_AWAITS_WORK || site->call == ROLE_MONITOR ||
                      site->call == ROLE_SAFEPOINT ||
                      (site->depth >= INNER_DEPTH && site->inner & BIT(ROLE_NETWORK));
    return !(is_settled && role != ROLE_MONITOR) && site->depth < DEPTH_MAX &&
           site->own_methods <= OWN_METHODS_MAX;
}

bool wait_site_parks_for_lock(const struct wait_site *site, const char **class)
{
    *class = site->waiter == ROLE_REENTRANT_LOCK    ? "java.util.concurrent.locks.ReentrantLock"
             : site->waiter == ROLE_READ_WRITE_LOCK ? "java.util.concurrent.locks.ReentrantReadWriteLock"
             : site->waiter == ROLE_STAMPED_LOCK    ? "java.util.concurrent.locks.StampedLock"
                                                    : NULL;
    /* A condition takes its lock again before it returns. */
    return wait_site_calls(site, ROLE_PARK) &&
           (*class || (site->means & BIT(ROLE_CONDITION) && site->means & BIT(ROLE_ACQUIRE)));
}

/* A loop that waits for work lies at the base of its thread, where a request that waits for a connection lies
 * deep. A wait that is wrongly called idle would hide a cause, so one in doubt is not. */
bool wait_site_awaits_work(const struct wait_site *site)
{
    if (!site->has_waiter || site->waiter == ROLE_AWAITS_WORK)
        return site->has_waiter;
    bool is_task = site->all & BIT(ROLE_RUNS_TASK);
    if (!site->is_whole || site->all & BIT(ROLE_BORROW))
        return false;
    if (site->all < BIT(ROLE_ENTRY)) /* the JDK's own housekeeping */
        return !is_task;
    if (site->waiter < ROLE_ENTRY)
        return false;
    if (site->means & BIT(ROLE_TAKE))
        return site->own_methods <= (is_task ? 0U : 1U);
    return site->means & (BIT(ROLE_OBJECT_WAIT) | BIT(ROLE_CONDITION)) && site->own_methods == 0 && !is_task;
}

enum sample_state wait_site_selector_state(const struct wait_site *site)
{
    return site->all & BIT(ROLE_TRANSFER) ? STATE_NETWORK : STATE_IDLE;
}

enum sample_state wait_site_native_state(const struct wait_site *site)
{
    if (wait_site_calls(site, ROLE_SELECT))
        return wait_site_selector_state(site);
    if (wait_site_calls(site, ROLE_DISK))
        return STATE_DISK;
    if (wait_site_calls(site, ROLE_ACCEPT) || wait_site_calls(site, ROLE_AWAITS_WORK))
        return STATE_IDLE;
    if (site->inner & BIT(ROLE_NETWORK) && !(site->inner & BIT(ROLE_PIPE)))
        return site->inner & BIT(ROLE_ACCEPT) ? STATE_IDLE : STATE_NETWORK;
    return STATE_OTHER_WAIT;
}

enum sample_state wait_site_unmounted_state(const struct wait_site *site)
{
    if (!(site->means & BIT(ROLE_POLLER)))
        return wait_site_awaits_work(site) ? STATE_IDLE : STATE_OTHER_WAIT;
    switch (site->waiter) {
    case ROLE_ACCEPT:
    case ROLE_AWAITS_WORK:
        return STATE_IDLE;
    case ROLE_SELECT:
        return wait_site_selector_state(site);
    case ROLE_PIPE:
        return STATE_OTHER_WAIT;
    default:
        return STATE_NETWORK;
    }
}
