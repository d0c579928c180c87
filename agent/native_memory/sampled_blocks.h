/* The sampled blocks that have not been freed. Any thread adds and removes them, without a lock and without
 * allocating. One thread, the sender, opens the table, reports its changes and closes it.
 *
 * A free only marks the block's own entry. So it needs no room, and cannot be lost. */
#pragma once

#include <stdatomic.h>

#include "agent/shared/native_memory_wire.h"

#define BUCKET_BITS 14
#define BUCKET_COUNT (1 << BUCKET_BITS)
#define BUCKET_SIZE 8

/* A sample waits for the sender in one of these. */
#define STACK_BUFFER_COUNT 256

/* 2^64 divided by the golden ratio. Multiplying by it mixes all bits into the highest ones. */
#define HASH_FACTOR 0x9e3779b97f4a7c15

#define NO_ENTRY (-1)

/* For each bucket, a bit for each of its entries that is taken. Most calls of free read nothing else. */
extern _Atomic uint8_t taken_entries[BUCKET_COUNT] __attribute__((visibility("hidden")));

/* Leaked blocks often lie at equal distances. With one multiplication, some distances crowd a few buckets. */
static inline size_t bucket_of(uintptr_t address)
{
    uint64_t hash = address * HASH_FACTOR;
    return (hash ^ hash >> 32) * HASH_FACTOR >> (64 - BUCKET_BITS);
}

static inline bool blocks_may_hold(uintptr_t address)
{
    return atomic_load_explicit(&taken_entries[bucket_of(address)], memory_order_relaxed);
}

/* Copies the sample and its stack. It does nothing while the table is closed, and counts a loss if there is
 * no room. The address is not in the table. */
void blocks_add(uintptr_t address, uint64_t time, const struct wire_native_sample *sample, const void *stack);

/* Call this before the block is really freed: from then on another thread can get its address. */
void blocks_remove(uintptr_t address);

/* For realloc, which may or may not free the block. The first takes the address out of the table, and returns
 * its entry or NO_ENTRY. The second must follow for an entry. */
int blocks_detach(uintptr_t address);
void blocks_settle(int entry, uintptr_t address, bool was_freed);

unsigned blocks_unsent_count(void);

/* The rest is for the sender. */

/* Returns -ENOMEM, or -EAGAIN while a thread is still busy with the last table. */
int blocks_open(void);

/* From now on the table does not change, but for calls that have begun. It can still be reported. */
void blocks_freeze(void);

/* Whether the calls that had begun at blocks_freeze have ended. */
bool blocks_are_at_rest(void);

/* After blocks_freeze. Gives the memory back if the table is at rest; otherwise the next opening does. */
void blocks_close(void);

typedef int record_sender(void *context, enum wire_type type, uint64_t time, const void *payload,
                          size_t size);

/* Sends the new samples, then the frees of those that have been sent, then the losses. A sample that was
 * freed first is never sent. Returns the first failure of send. */
int blocks_report(record_sender *send, void *context);

/* How many samples have been sent without their free. */
size_t blocks_live_count(void);
