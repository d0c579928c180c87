/* Follows what one JVM's agent says of sampled blocks of native memory, and holds those that are not freed.
 */
#pragma once

#include "agent/shared/native_memory_wire.h"
#include "attach/events/memory/held_samples.h"

/* Set the first three members, and leave the rest zero. */
struct native_blocks {
    struct held_samples held;

    /* Gives a sample its JVM, thread and chain. It can make its time a little later. The block's stack
     * follows the block. */
    void (*describe)(void *context, const struct wire_native_sample *block, struct raw_sample *sample);
    void *context;

    uint64_t from, until; /* blocks that were allocated at other times do not count; until is 0 if unknown */
    uint64_t lost;        /* samples */

    const struct wire_head **arrived; /* an stb array */
    struct freed_block {
        uint64_t key;
    } * freed;
};

/* Takes a record, which must last until native_blocks_settle. Returns 0 or -EPROTO. */
int native_blocks_take(struct native_blocks *blocks, const struct wire_head *record);

/* Describes and holds the blocks that have arrived since the last call, unless they are freed already. */
void native_blocks_settle(struct native_blocks *blocks);

void native_blocks_free(struct native_blocks *blocks);
