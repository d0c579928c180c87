/* Makes frames, for a recording and for a thread dump alike. It keeps each text once, so that equal texts
 * have one address. Frames are appended to an stb array, leaf first. */
#pragma once

#include "attach/query/frame.h"
#include "attach/store/history/format.h"

/* All zero is an empty one. */
struct frame_namer {
    bool is_for_printing; /* it escapes texts, and also keeps the frames' files, which then outlast their
                             source */
    bool with_signatures; /* a method's name ends in its parameters, where they are known */
    struct {
        char *key;
        bool value;
    } * texts; /* a frame's number is the index of its name */
    struct {
        const struct wire_load *key;
        struct load_method *value;
    } * methods;
};

/* The namer's copy of text. */
const char *frame_namer_intern(struct frame_namer *namer, const char *text);

/* The frame's file and descriptor may be NULL. */
void frame_namer_add(struct frame_namer *namer, struct frame frame, struct frame **frames);

/* The frames at an address in generated code, with the methods that are inlined there. */
void frame_namer_add_code(struct frame_namer *namer, const struct wire_load *load, uint64_t address,
                          struct frame **frames);

/* Call it before a load that it has seen is freed. */
void frame_namer_forget_code(struct frame_namer *namer);

void frame_namer_free(struct frame_namer *namer);
