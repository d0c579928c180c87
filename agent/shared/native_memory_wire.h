/* The records of `perf-java record -e nativemem`. They only cross the socket, and the agent that sends them
 * is of the reader's own build, so their layout is free to change.
 *
 * The agent answers with WIRE_STATUS once its hooks are in. When the reader shuts down its side for writing,
 * the agent sends what is left, takes the hooks out, and ends with WIRE_END. */
#pragma once

#include "agent/shared/wire.h"

#define NATIVE_DEFAULT_INTERVAL ((uint64_t)256 << 10)

/* What a recording adds to the JVM's address space. Little of it becomes resident. */
#define NATIVE_SAMPLER_SIZE_MAX ((size_t)76 << 20)

#define NATIVE_STACK_MAX ((size_t)256 << 10)
#define NATIVE_REGISTERS_MAX 33

/* WIRE_NATIVE_SAMPLE: a block that was still allocated when the agent came to send it, some 20 ms after the
 * record's time. Records are not in the order of their times. Followed by the stack, from its pointer up. */
struct wire_native_sample {
    uint64_t id;       /* counts from 1; an address can be used again, but an id is not */
    uint64_t size;     /* as it was asked for */
    uint64_t interval; /* that it was drawn with; under load this is longer than the one asked for */
    uint64_t function; /* the address of malloc, or of whichever function was called */
    int32_t tid;       /* as the JVM sees it */
    uint32_t stack_size;
    char thread[16]; /* the kernel's name for it, with a NUL */

    /* As the kernel would give them for walk_sampled_registers, had it interrupted the caller just after the
     * function's return. Those that a call does not preserve are 0. */
    uint64_t registers[NATIVE_REGISTERS_MAX];
};

/* WIRE_NATIVE_FREES holds one or more of these. Each comes after its sample, and none is ever dropped. */
struct wire_native_free {
    uint64_t id, time;
};

/* WIRE_NATIVE_LOST: that many more samples found no room. Nobody knows whether they were freed. */
struct wire_native_lost {
    uint64_t samples;
    uint64_t bytes; /* the sum of their weights */
};

/* Each block is sampled independently, with a probability of size / interval, or 1 if it is larger. This is
 * how many bytes its sample stands for. */
static inline uint64_t native_sample_weight(uint64_t size, uint64_t interval)
{
    return size > interval ? size : interval;
}
