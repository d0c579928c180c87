/* The JDK's events of waits. Their duration is all the weight that they have, so each gets the time that one
 * seen wait stands for. A long wait comes as several samples, which this joins. */
#pragma once

#include "attach/views/jfr/constants.h"

/* All zero is an empty one. */
struct jfr_waits {
    struct held_wait *held; /* an stb map: further pieces may come until the chunk ends */
    uint64_t offset;        /* that was added to the last event's start */
};

/* The ids that the sample's own event has got. */
struct jfr_sample_ids {
    uint32_t thread, stack, class, holder;
};

void jfr_waits_add_lock(struct jfr_waits *waits, const struct sample *sample, struct jfr_sample_ids ids);

/* Takes only parks, sleeps and Object.wait. Waits for locks come as samples of lock. */
void jfr_waits_add_wall(struct jfr_waits *waits, struct jfr_constants *constants, const struct sample *sample,
                        uint32_t thread);

/* The bytes that it holds. */
size_t jfr_waits_size(const struct jfr_waits *waits);

void jfr_waits_move_to(struct jfr_waits *waits, struct jfr_chunk *chunk);
void jfr_waits_free(struct jfr_waits *waits);
