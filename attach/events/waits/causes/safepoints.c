#include "attach/events/waits/causes/safepoints.h"

/* Only the C library's frames come before. */
#define DEPTH_MAX 8

bool safepoints_is_active(const struct sampled_jvm *jvm, const struct java_threads *threads)
{
    uint64_t state = jvm->java->watch ? jvm->java->watch->reader->layout.safepoint_state : 0;
    return state ? jvm_read_number(threads->memory, state, 0, 4) != 0 : java_heap_is_paused(&threads->heap);
}

static bool is_in_libjvm(const struct walk *walk, uint64_t pc)
{
    const struct span *span = pc < INVENTED_START ? native_code_at(walk->native, walk->pid, pc) : NULL;
    return span && strstr(((const struct native_mapping *)span->value)->path, "/libjvm.so");
}

static struct jvm_frames frames_of(const struct walk *walk)
{
    for (size_t i = 0; i + 1 < walk->depth && i < DEPTH_MAX; i++)
        if (is_in_libjvm(walk, walk->frames[i]))
            return is_in_libjvm(walk, walk->frames[i + 1])
                       ? (struct jvm_frames){ walk->frames[i], walk->frames[i + 1] }
                       : (struct jvm_frames){ 0 };
    return (struct jvm_frames){ 0 };
}

static bool knows(const struct safepoints *safepoints, struct jvm_frames frames)
{
    for (size_t i = 0; i < HELD_PLACES_MAX && frames.inner; i++)
        if (frames.inner == safepoints->held[i].inner && frames.outer == safepoints->held[i].outer)
            return true;
    return false;
}

void safepoints_learn(struct safepoints *safepoints, const struct walk *walk)
{
    struct jvm_frames frames = frames_of(walk);
    if (frames.inner && !knows(safepoints, frames))
        safepoints->held[safepoints->count++ % HELD_PLACES_MAX] = frames;
}

bool safepoints_recognise(const struct safepoints *safepoints, const struct walk *walk)
{
    return safepoints->count > 0 && knows(safepoints, frames_of(walk));
}
