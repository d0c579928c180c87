/* The reader's side of `-e live` for one JVM: holds each sample until its object's fate is known. */
#pragma once

#include "agent/shared/allocation_wire.h"
#include "attach/events/memory/held_samples.h"

/* Set held.sink, and leave the rest zero. */
struct live_objects {
    struct held_samples held;
    struct tracked_object {
        uint64_t key, size, time;
        double weight, factor;
        enum live_fate fate;
    } * objects;
    uint64_t first_time, last_time; /* of the samples */
    uint64_t tried_until; /* when the youngest object was made that has met a collection; 0 if none has */
    size_t too_large;     /* the objects that the agent does not follow for their size */
};

/* The sample has its jvm. Its weight is the one for a factor of 1. Both return 0 or -EPROTO. */
int live_objects_add(struct live_objects *live, const struct wire_allocation *allocation,
                     struct raw_sample sample);
int live_objects_take_fates(struct live_objects *live, const struct wire_head *record);

/* Stores the samples of the survivors, and appends to the stb array *notes what they leave out. A second call
 * does nothing. */
void live_objects_finish(struct live_objects *live, pid_t pid, char ***notes);

void live_objects_free(struct live_objects *live);
