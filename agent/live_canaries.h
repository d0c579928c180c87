/* Tells which objects a concurrent collector has had the chance to take.
 *
 * ZGC and Shenandoah take all that is made during a cycle for live, and JVMTI reports only their pauses. So
 * the agent makes a canary now and then: an empty array that nothing refers to. When its weak reference is
 * cleared, a cycle has finished marking that began after the canary was made, and so after all older objects.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CANARIES_MAX 256

/* All zeros at first. */
struct live_canaries {
    uint64_t tried_id; /* the objects up to this one are older than a canary that has been collected */
    size_t count;
    struct canary {
        void *weak;
        uint64_t last_id;    /* of the objects before it */
    } waiting[CANARIES_MAX]; /* the oldest first */
};

/* Advances tried_id, and returns whether it has. Makes a canary if there have been objects since the last. */
bool live_canaries_tend(struct live_canaries *canaries, uint64_t last_id);

void live_canaries_release(struct live_canaries *canaries);
