/* An interpreted frame holds a Method*, which means nothing outside the living JVM. This names it at once,
 * and gives the invented address that stands for that name in the history. */
#pragma once

#include "attach/history/writer.h"
#include "attach/hotspot/vm_layout.h"

struct known_method {
    uint64_t address; /* invented */
    uint64_t checked, generation;
};

/* Set the first three members, and leave the rest zero. */
struct interpreted_frames {
    const struct jvm_memory *memory;
    const struct vm_layout *layout;
    struct history_writer *history;

    uint64_t generation, generation_time;
    struct {
        uint64_t key;
        struct known_method value;
    } * methods;
};

/* For a sample of this time. 0 if method is no method. */
uint64_t interpreted_frame_address(struct interpreted_frames *frames, uint64_t method, uint64_t time);

void interpreted_frames_free(struct interpreted_frames *frames);
