/* The class VirtualThread, and the meaning of its field "state". The numbers change between updates of a JDK,
 * so they are taken from the class's own constants. */
#pragma once

#include "attach/hotspot/virtual/virtual_thread.h"

#define STATE_CONSTANTS 22

struct state_meaning {
    const char *constant;
    enum virtual_state state; /* if it has no carrier, or is pinned */
    enum {
        TRAIT_TIMED = 1,
        TRAIT_PINNED = 2,
        TRAIT_HAS_ENDED = 4,
        TRAIT_HAS_FRAMES = 8, /* it has run, so without a carrier its chunks cannot be empty */
    } traits;
};

/* Set the first member, and leave the rest zero. */
struct state_numbers {
    const struct java_threads *threads;
    uint64_t class; /* the Klass* */
    bool is_initialised, has_offsets, is_loaded;
    int64_t offsets[STATE_CONSTANTS];
    uint32_t values[STATE_CONSTANTS];
};

/* The JVM always loads the class, but initialises it only for the first virtual thread. */
bool state_numbers_exist(struct state_numbers *numbers);

/* After that. False if it has to be tried again, because objects have moved. */
bool state_numbers_load(struct state_numbers *numbers);

struct state_meaning state_numbers_meaning(const struct state_numbers *numbers, uint32_t number);
