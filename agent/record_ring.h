/* Wire records, from any number of threads to one. A writer takes no lock and never waits. Records come out
 * in the order in which their room was taken. All zeros is an empty ring. */
#pragma once

#include <stdatomic.h>
#include <sys/uio.h>

#include "agent/shared/wire.h"

#define RING_SIZE ((size_t)8 << 20)

/* Only a WIRE_READING may use this last part of the room: it keeps the bytes of the samples that are lost. */
#define RING_RESERVE (RING_SIZE / 8)

struct record_ring {
    _Alignas(64) _Atomic uint64_t head; /* bytes ever taken by writers */
    _Alignas(64) _Atomic uint64_t tail; /* bytes ever given back */
    _Alignas(64) uint64_t words[RING_SIZE / 8];
};

/* The payload is the parts in their order, and is not empty. Returns false if there is no room. */
bool ring_put(struct record_ring *ring, enum wire_type type, const struct iovec *parts, size_t count);

/* Gives the records that are whole to send, in up to two pieces, and frees their room. Returns the first
 * failure of send. */
int ring_drain(struct record_ring *ring, int (*send)(int fd, const void *bytes, size_t size), int fd);
