#include "attach/unwind/java_frames.h"

#include "attach/unwind/continuation_entry.h"

#define CARRIER_WORDS_MIN 6
#define CARRIER_WORDS_MAX 300

bool expects_whole_frame(struct walk *walk, uint64_t target)
{
    const struct blob *blob = blob_mirror_find(&walk->java->blobs, target);
    return blob && (blob->role == BLOB_EXCEPTION || blob->role == BLOB_DEOPTIMISER);
}

bool calls_into(struct walk *walk, uint64_t pc, struct code_range code)
{
    uint64_t target;
    return in_code_cache(walk, pc) && walk->machine->follows_call(walk, pc, &target) &&
           code_range_holds(code, target);
}

/* Most of a stack is compiled methods that have called each other. This loop takes such a run up to its last
 * frame. */
static struct blob *pass_plain_frames(struct walk *walk, struct machine_frame *frame, struct blob *blob)
{
    struct java_process *java = walk->java;
    const struct stack_copy stack = walk->stack;
    uint64_t pc = frame->pc, sp = frame->sp;
    size_t depth = walk->depth;
    while (depth < WALK_DEPTH_MAX && blob->frame_size >= 2 * WORD && !is_deopt_handler(blob, pc) &&
           sp - stack.start < stack.size && blob->frame_size <= stack.size - (sp - stack.start)) {
        uint64_t caller_pc;
        memcpy(&caller_pc, stack.bytes + (sp - stack.start) + blob->frame_size - WORD, WORD);
        caller_pc &= walk->address_mask;
        struct blob *caller = caller_pc == pc ? blob : blob_mirror_recall(&java->blobs, caller_pc);
        if (!caller || !caller->is_method || caller->role == BLOB_NATIVE_METHOD)
            break;
        walk->frames[depth++] = pc;
        sp += blob->frame_size;
        pc = caller_pc;
        blob = caller;
    }
    walk->depth = depth;
    frame->pc = pc;
    frame->sp = sp;
    return blob;
}

enum step step_method_at_call(struct walk *walk, struct machine_frame *frame, struct blob *blob)
{
    if (blob->role == BLOB_NATIVE_METHOD && walk->java->return_barrier)
        continuation_entry_note(walk, frame, blob);
    if (frame->arrival == FROM_JAVA)
        blob = pass_plain_frames(walk, frame, blob);
    uint64_t slot = frame->sp + blob->frame_size - WORD;
    struct place place;
    if (!add_frame(walk,
                   frame->arrival == INTERRUPTED ? frame->pc : original_pc(walk, blob, frame->pc, frame->sp)))
        return FAILED;
    if (frame->arrival != FROM_JAVA)
        return NEEDS_MACHINE;
    return blob->frame_size && place_at(walk, slot, 0, true, &place) ? leave_java(walk, frame, place)
                                                                     : FAILED;
}

void read_frame_words(struct walk *walk, uint64_t fp, struct frame_words *words)
{
    const struct vm_layout *layout = &walk->java->layout;
    uint64_t top = fp - (layout->has_class_slot ? walk->machine->extra_interpreter_words * WORD : 0);
    stack_read(&walk->stack, top + (uint64_t)layout->cache_slot * WORD, &words->pool_cache);
    stack_read(&walk->stack, top + (uint64_t)layout->bytecode_slot * WORD, &words->bytecode);
    if (in_code_cache(walk, words->bytecode)) /* JDK 8 keeps an on-stack replacement there */
        words->bytecode = 0;
}

bool add_interpreted_frame(struct walk *walk, const struct machine_frame *frame, struct frame_words words)
{
    /* The slot is as of the method's last call. */
    uint64_t in_register = frame->registers.values[walk->machine->bytecode];
    words.position = frame->arrival != INTERRUPTED ? words.bytecode
                     : in_register > UINT16_MAX    ? in_register
                                                   : 0;
    words.is_guess = walk->guesses > 0;
    uint64_t address = frame->pc == walk->unfilled_pc
                           ? frame->pc
                           : interpreted_frame_address(&walk->java->interpreted, words, walk->time);
    /* A guess has nothing but the method to prove it. */
    if (!address && !words.is_guess)
        address = interpreted_frame_without_method(&walk->java->interpreted, words);
    if (walk->lacks_registers && walk->depth < WALK_DEPTH_MAX)
        walk->frame_pointers[walk->depth] = frame->fp;
    if (walk->words && walk->depth < WALK_DEPTH_MAX)
        walk->words[walk->depth] = words;
    return address && add_frame(walk, address);
}

void add_unlinked_frame(struct walk *walk, const struct machine_frame *frame, uint64_t method)
{
    struct frame_words words = { method, .is_guess = true };
    uint64_t address = interpreted_frame_address(&walk->java->interpreted, words, walk->time);
    if (add_frame(walk, address ? address : frame->pc))
        walk->frame_pointers[walk->depth - 1] = 0;
}

/* Below a virtual thread's thawed frames come their arguments, and the frame of Continuation.enterSpecial.
 * That holds no address of code but its own return address, after a word that links to the next frame. */
static enum step step_to_carrier(struct walk *walk, const struct machine_frame *frame,
                                 struct guesses *guesses)
{
    if (!add_frame(walk, invented_address(walk->java->invented, FRAMES_ON_HEAP, CODE_STUB)))
        return FAILED;
    struct place place;
    walk->mount = (struct mount){ 0 };
    for (uint64_t word = CARRIER_WORDS_MIN;
         word < CARRIER_WORDS_MAX && place_at(walk, frame->sp + word * WORD, 0, true, &place); word++) {
        if (in_code_cache(walk, place.pc)) {
            continuation_entry_note_barrier(walk, frame->sp, place.sp);
            guess(guesses, place);
            break;
        }
    }
    return FAILED;
}

static bool place_by_size(struct walk *walk, const struct machine_frame *frame, const struct blob *blob,
                          struct place *place)
{
    return blob->frame_size >= 2 * WORD &&
           place_at(walk, frame->sp + blob->frame_size - WORD, 0, true, place) &&
           in_code_cache(walk, place->pc);
}

/* It takes a compiled frame off the stack and puts interpreted ones there, so the stack is whole only during
 * its calls. For the last of them it links a frame, and aligns it. */
static enum step step_deoptimiser(struct walk *walk, struct machine_frame *frame, const struct blob *blob)
{
    struct place place;
    if (frame->arrival == INTERRUPTED)
        return FAILED;
    if (frame->fp - frame->sp < blob->frame_size ? !place_at(walk, frame->fp + WORD, 0, true, &place)
                                                 : !place_by_size(walk, frame, blob, &place))
        return FAILED;
    walk->unfilled_pc = place.pc;
    return leave_java(walk, frame, place);
}

enum step step_stub_at_call(struct walk *walk, struct machine_frame *frame, const struct blob *blob,
                            struct guesses *guesses)
{
    struct place place;
    if (frame->pc == walk->java->return_barrier)
        return step_to_carrier(walk, frame, guesses);
    if (!add_frame(walk, frame->pc))
        return FAILED;
    if (frame->pc == walk->java->interpreter.call_stub_return) {
        if (!place_at(walk, frame->fp + WORD, 0, true, &place) ||
            !native_code_holds(walk->native, walk->pid, place.pc))
            return FAILED;
        walk->entry_depth = walk->depth;
        walk->entry_fp = frame->fp;
        return arrive(walk, frame, place, FROM_ELSEWHERE);
    }
    if (blob->role == BLOB_DEOPTIMISER)
        return step_deoptimiser(walk, frame, blob);
    if (frame->arrival != INTERRUPTED && place_by_size(walk, frame, blob, &place))
        return arrive(walk, frame, place, FROM_JAVA);
    return NEEDS_MACHINE;
}
