/* Turns the frames of a walk into a wait_site. It reads the methods at an address once, inlined ones too. */
#pragma once

#include "attach/events/waits/causes/wait_site.h"
#include "attach/unwind/resting_thread.h"

/* All zero is an empty one. */
struct frame_roles {
    struct known_frame *frames;
    struct {
        uint64_t key; /* a pc in the interpreter */
        enum method_role value;
    } * calls;
};

/* walk is that of thread. */
struct wait_site frame_roles_read(struct frame_roles *roles, const struct resting_thread *thread,
                                  const struct walk *walk);

/* For the walk of an unmounted virtual thread. */
struct wait_site frame_roles_read_frozen(struct frame_roles *roles, const struct walk *walk, bool is_whole);

/* Whether such a walk begins in another method than the one that yields. */
bool frame_roles_lack_yield(struct frame_roles *roles, const struct walk *walk);

/* How many native frames and stubs lie above a walk's innermost Java frame. */
size_t frame_roles_first_java(const struct walk *walk);

/* Call it whenever invented addresses are forgotten. It can be used again afterwards. */
void frame_roles_free(struct frame_roles *roles);
