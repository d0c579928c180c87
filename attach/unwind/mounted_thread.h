/* A virtual thread that is mounted: the top part of its carrier's stack. */
#pragma once

#include "attach/hotspot/virtual/carrier_reader.h"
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

static inline bool mounted_thread_lacks_frames(const struct walk *walk)
{
    return mounted_thread_of(walk) && walk->mount.lacks_frames;
}

/* How many of the last walk's frames, from the leaf, are a virtual thread's. The rest are its carrier's. */
static inline size_t mounted_thread_depth(const struct walk *walk)
{
    const struct mount *mount = mounted_thread_of(walk);
    return mount ? mount->depth + mount->lacks_frames : 0;
}

/* For the JVM of the walk. It is made at the first call. */
struct carrier_reader *mounted_thread_reader(struct walk *walk, const struct thread_layout *layout);

/* Puts the frames of the thread's chunks in place of the last walk's marker of frames on the heap. The chunks
 * must be of the same instant as the stack. False, with the walk as before, if they do not continue it. */
bool mounted_thread_join(struct walk *walk, const struct carried_thread *thread);
