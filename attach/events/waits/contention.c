#include "attach/events/waits/contention.h"

#include <string.h>

#define LOCKS_PACKAGE "java.util.concurrent.locks."

const char *contention_class(struct thread_state *state)
{
    if (state->lock_use != LOCK_PARKED)
        return state->lock_use == LOCK_ENTERING ? state->lock_class : NULL;
    /* A synchronizer of the application's own is a lock if a thread holds it. */
    if (strncmp(state->lock_class, LOCKS_PACKAGE, strlen(LOCKS_PACKAGE)) != 0)
        return state->lock_owner ? state->lock_class : NULL;
    char *inner = strchrnul(state->lock_class, '$');
    if (strcmp(inner, "$ConditionObject") == 0)
        return NULL;
    *inner = '\0'; /* a thread parks on the lock's Sync */
    return state->lock_class;
}
