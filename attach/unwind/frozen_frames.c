/* Frames in a chunk look as they do on a stack, on both machines, except that an interpreted frame's links
 * are distances in words. A chunk has no native frames. From JDK 24, its top frame can be the stub or the
 * native method in which the thread waits for a monitor. */
#include "attach/unwind/frozen_frames.h"

#include "attach/unwind/java_frames.h"

#define LINK_SIZE (2 * WORD)

/* The arguments of the oldest frame lie past the bottom. A method has at most 255 words of them. */
#define ARGUMENTS_SIZE_MAX (257 * WORD)

/* Addresses count from the start of the copy. */
struct frozen_frame {
    uint64_t sp;            /* its pc lies just below */
    uint64_t unextended_sp; /* without the room that an interpreted callee took for its variables */
};

static bool follow_link(struct walk *walk, uint64_t base, int64_t slot, uint64_t *address)
{
    uint64_t distance;
    if (!stack_read(&walk->stack, base + (uint64_t)slot * WORD, &distance) || distance > UINT32_MAX)
        return false;
    *address = base + distance * WORD;
    return true;
}

static enum step step_interpreted(struct walk *walk, struct frozen_frame *frame, uint64_t pc)
{
    const struct vm_layout *layout = &walk->java->layout;
    struct machine_frame linked = { pc, frame->sp, .arrival = FROM_JAVA };
    struct frame_words words = { 0 };
    uint64_t locals, distance, bottom = walk->stack.size;
    if (!follow_link(walk, frame->sp - LINK_SIZE, 0, &linked.fp) || linked.fp <= frame->sp ||
        linked.fp + LINK_SIZE > bottom ||
        !follow_link(walk, linked.fp, interpreted_bytecode_slot(walk) + 1, &locals) ||
        !stack_read(&walk->stack, linked.fp + (uint64_t)layout->sender_sp_slot * WORD, &distance) ||
        !stack_read(&walk->stack, linked.fp + (uint64_t)layout->method_slot * WORD, &words.method))
        return FAILED;
    read_frame_words(walk, linked.fp, &words);
    if (!add_interpreted_frame(walk, &linked, words))
        return FAILED;
    if (locals + WORD >= bottom)
        return locals < bottom + ARGUMENTS_SIZE_MAX ? OUTERMOST : FAILED;
    *frame = (struct frozen_frame){ linked.fp + LINK_SIZE, linked.fp + distance * WORD };
    return STEPPED;
}

static enum step step_compiled(struct walk *walk, struct frozen_frame *frame, uint64_t pc, bool is_top)
{
    const struct blob *blob = in_code_cache(walk, pc) ? blob_mirror_find(&walk->java->blobs, pc) : NULL;
    uint64_t start = frame->unextended_sp, bottom = walk->stack.size;
    if (!blob || (!blob->is_method && !is_top) || blob->frame_size < LINK_SIZE || start < frame->sp ||
        start >= bottom || start + blob->frame_size > bottom + LINK_SIZE ||
        !add_frame(walk, original_pc(walk, blob, pc, start)))
        return FAILED;
    frame->sp = frame->unextended_sp = start + blob->frame_size;
    return frame->sp + LINK_SIZE >= bottom ? OUTERMOST : STEPPED;
}

static enum step add_chunk(struct walk *walk, const struct stack_chunk *chunk)
{
    if (chunk->bottom == chunk->sp)
        return OUTERMOST;
    uint64_t size = chunk->bottom - chunk->start, pc;
    if (chunk->sp - chunk->start != LINK_SIZE || size > chunk->size)
        return FAILED;
    struct frozen_frame frame = { LINK_SIZE, LINK_SIZE };
    enum step result = STEPPED;
    walk->stack = (struct stack_copy){ 0, (const char *)chunk->bytes, size };
    /* Each step raises sp. */
    while (result == STEPPED && stack_read(&walk->stack, frame.sp - WORD, &pc)) {
        pc &= walk->address_mask;
        result = in_interpreter(walk, pc) ? step_interpreted(walk, &frame, pc)
                                          : step_compiled(walk, &frame, pc, frame.sp == LINK_SIZE);
    }
    return result;
}

enum walk_end frozen_frames_add(struct walk *walk, const struct stack_chunk *chunks, size_t count)
{
    const struct stack_copy own_stack = walk->stack;
    enum step result = OUTERMOST;
    walk->guesses = 0;
    walk->unfilled_pc = 0;
    for (size_t i = 0; i < count && result == OUTERMOST; i++)
        result = add_chunk(walk, &chunks[i]);
    walk->stack = own_stack;
    return result == OUTERMOST ? WALK_WHOLE : walk->depth == WALK_DEPTH_MAX ? WALK_TRUNCATED : WALK_BROKEN;
}

enum walk_end frozen_frames_walk(struct walk *walk, const struct virtual_thread *thread)
{
    walk->depth = 0;
    walk->mount = (struct mount){ 0 };
    walk->address_mask = address_mask_of(walk->machine);
    blob_mirror_advance(&walk->java->blobs, walk->time);
    enum walk_end end = frozen_frames_add(walk, thread->chunks, arrlenu(thread->chunks));
    return end != WALK_WHOLE || thread->has_all_chunks ? end : walk->depth ? WALK_TRUNCATED : WALK_BROKEN;
}
