/* The sampled objects of `-e live`, each behind a weak reference, and what the collections have made of them.
 *
 * The table is bounded. When it fills, objects are dropped by lot and the others stand for as many more, so
 * the expected sum of any stack stays the same. */
#pragma once

#include <stdatomic.h>

#include "agent/live_canaries.h"
#include "agent/shared/allocation_wire.h"
#include "agent/vm.h"

#define LIVE_SLOT_BITS 15
#define LIVE_SLOTS (1 << LIVE_SLOT_BITS)

/* The other slots take up what comes between two sweeps. */
#define LIVE_CAPACITY ((size_t)LIVE_SLOTS / 4 * 3)

/* The objects that our references keep from young collections may take this part of the heap. */
#define LIVE_KEPT_HEAP_DIVISOR 20

struct live_object {
    struct wire_live told; /* what the reader knows of it */
    void *weak;
    uint64_t first_address;
    uint64_t bytes;      /* roughly what it stood for when the JVM sampled it */
    uint64_t kept_bytes; /* its share of the load of kept */
    uint64_t position;   /* the reader has its sample once this much of the ring has been sent */
    struct vm_old_collections born;
};

struct live_bound {
    _Atomic uint64_t load;
    /* An object of lower rank gets in only by lot. Its rank is the bytes that it stands for, and for the
     * bound on kept bytes, those over the square root of its size. */
    _Atomic uint64_t least_rank;
    uint64_t capacity;
};

/* All zeros, until it is opened. */
struct live_table {
    struct vm_collector collector;
    struct live_bound count, kept;
    _Atomic uint64_t last_id, draws;
    struct live_canaries canaries;
    _Atomic uint8_t states[LIVE_SLOTS];
    struct live_object objects[LIVE_SLOTS];
};

/* Before the first event. */
void live_table_open(struct live_table *table);

/* Inside an event, on any thread: draws lots so that one object is taken in about interval bytes, or in more
 * if the table is crowded. Returns 1 if it is taken, 0 if not, and -ENOMEM if it is lost. Returns -EFBIG if
 * it alone is more than we may keep from young collections. One of the next two calls must follow for a taken
 * *object. */
int live_table_take(struct live_table *table, const struct vm_allocation *event, uint64_t size,
                    uint64_t distance, uint64_t interval, struct live_object **object);
void live_table_publish(struct live_table *table, struct live_object *object, uint64_t position);
void live_table_abandon(struct live_table *table, struct live_object *object);

/* The rest is for one thread at a time, which has joined the JVM. Call this one often. It returns true if a
 * collection has cleared a canary, and may then still be clearing other references. */
bool live_table_watch(struct live_table *table);

bool live_table_is_crowded(const struct live_table *table);

/* Looks at the objects whose position is at most sent, and thins them out if need be. Tells of each change,
 * and returns the first failure of that. */
int live_table_sweep(struct live_table *table, uint64_t sent,
                     int (*tell)(int fd, const struct wire_live *changes, size_t count), int fd);

/* Deletes all references but those of running events. */
void live_table_release(struct live_table *table);
