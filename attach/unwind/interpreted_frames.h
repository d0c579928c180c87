/* An interpreted frame holds a Method*, which means nothing outside the living JVM. This names it at once,
 * and gives the invented address that stands for that name in the history. */
#pragma once

#include "attach/history/writer.h"
#include "attach/hotspot/vm_layout.h"

#define KNOWN_METHOD_BITS 15

struct known_method {
    uint64_t method;
    uint64_t address; /* invented */
    uint64_t checked, generation;
};

/* Set the first three members, and leave the rest zero. */
struct interpreted_frames {
    const struct jvm_memory *memory;
    const struct vm_layout *layout;
    struct history_writer *history;

    uint64_t generation, generation_time;
    struct known_method methods[1 << KNOWN_METHOD_BITS];
};

/* For a sample of this time. 0 if method is no method. */
uint64_t interpreted_frame_address(struct interpreted_frames *frames, uint64_t method, uint64_t time);
