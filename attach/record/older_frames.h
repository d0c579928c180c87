/* Completes the walks that a sample's own copy of the stack does not carry to the thread's first frame: under
 * a native frame that is larger than the copy, under native code without unwind data or on a stack of its
 * own, in very deep stacks, and in virtual threads that have frames on the heap. Late copies cost the sampled
 * threads time, so they are made only while such walks occur. */
#pragma once

#include "attach/events/kernel/source.h"
#include "attach/record/recorded_jvm.h"
#include "attach/unwind/mounted_thread.h"

/* One for a recording. All zero is the start. */
struct older_frames {
    unsigned demand;            /* rises with each walk that ends early, and falls with each that does not */
    char *joined;               /* an stb array: a sample's copy, and the late one after it */
    bool names_virtual_threads; /* set it to have the following found */
    struct thread_identity identity; /* of the last walk's virtual thread; its id is 0 if that is unknown */
};

/* A sample leads to its virtual thread only if the heap is known not to have moved since before it was taken.
 * So call the first of these before sampling starts, and the second in each round. */
void older_frames_begin_watch(const struct older_frames *older, struct recorded_jvm *jvm);
void older_frames_watch(const struct older_frames *older, struct recorded_jvm *jvm);

/* For a sample of this JVM whose walk has just ended so. Returns how the walk ends now. */
enum walk_end older_frames_add(struct older_frames *older, struct source *source, struct recorded_jvm *jvm,
                               const struct perf_sample *sample, struct walk *walk, enum walk_end end);

void older_frames_free(struct older_frames *older);
