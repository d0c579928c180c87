/* A virtual thread that is mounted: the top part of its carrier's stack. */
#pragma once

#include "attach/unwind/walk.h"

/* NULL unless the last walk has passed from a virtual thread to its carrier. The virtual thread has the
 * frames before the mount's depth, and, if that lacks frames, the marker at this depth. */
static inline const struct mount *mounted_thread_of(const struct walk *walk)
{
    const struct mount *mount = &walk->mount;
    return mount->address && mount->depth < walk->depth && walk->frames[mount->depth] == mount->address
               ? mount
               : NULL;
}

/* How many of the last walk's frames, from the leaf, are a virtual thread's. The rest are its carrier's. */
static inline size_t mounted_thread_depth(const struct walk *walk)
{
    const struct mount *mount = mounted_thread_of(walk);
    return mount ? mount->depth + mount->lacks_frames : 0;
}
