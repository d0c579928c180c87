#include "attach/unwind/native_gaps.h"

#include "attach/unwind/java_frames.h"

/* The interpreter's frame for a native method has a dozen words, and the method's arguments. */
#define NATIVE_ENTRY_WORDS_MAX 48

void native_gap_mark(struct walk *walk)
{
    add_frame(walk, invented_address(walk->java->invented, UNKNOWN_NATIVE_FRAMES, CODE_MARKER));
}

/* An anchor without a pc has it just below its frame. */
bool native_gap_frame_of(struct walk *walk, struct place anchor, struct machine_frame *frame)
{
    if (!anchor.pc)
        stack_read(&walk->stack, anchor.sp - WORD, &anchor.pc);
    *frame = (struct machine_frame){ anchor.pc & walk->address_mask, anchor.sp, anchor.fp, FROM_JAVA };
    return in_code_cache(walk, frame->pc);
}

/* When native code calls Java, the JVM saves the thread's anchor in a JavaCallWrapper on the stack. */
bool native_gap_find_saved_anchor(struct walk *walk, struct machine_frame *frame)
{
    const struct vm_layout *layout = &walk->java->layout;
    struct place anchor = { 0 };
    uint64_t wrapper, word;
    if (!stack_read(&walk->stack, walk->entry_fp - walk->machine->call_wrapper_words * WORD, &wrapper))
        return false;
    uint64_t saved = wrapper + (uint64_t)layout->call_wrapper_anchor;
    return wrapper > walk->entry_fp &&
           stack_read(&walk->stack, saved + (uint64_t)layout->anchor_sp, &anchor.sp) &&
           stack_read(&walk->stack, saved + (uint64_t)layout->anchor_pc, &anchor.pc) &&
           stack_read(&walk->stack, saved + (uint64_t)layout->anchor_fp, &anchor.fp) && anchor.sp > saved &&
           stack_read(&walk->stack, anchor.sp, &word) && native_gap_frame_of(walk, anchor, frame);
}

enum native_call { NO_NATIVE_CALL, CALL_OF_NATIVE_METHOD, CALL_OF_RUNTIME };

/* The address may be stale, so the mirror must not take it as a sign that its code has run. */
static enum native_call call_before(struct walk *walk, uint64_t pc)
{
    uint64_t target;
    if (!in_code_cache(walk, pc) || pc == walk->java->interpreter.call_stub_return ||
        !walk->machine->follows_call(walk, pc, &target) || in_code_cache(walk, target))
        return NO_NATIVE_CALL;
    if (in_interpreter(walk, pc))
        return !target && interpreter_entry_at(&walk->java->interpreter, pc) ? CALL_OF_NATIVE_METHOD
                                                                             : CALL_OF_RUNTIME;
    struct blob read;
    const struct blob *blob = blob_mirror_recall(&walk->java->blobs, pc);
    if (!blob && code_cache_read(&walk->java->cache, pc, &read))
        blob = &read;
    if (blob && blob->role == BLOB_NATIVE_METHOD)
        return CALL_OF_NATIVE_METHOD;
    return blob && (target || !blob->is_method) ? CALL_OF_RUNTIME : NO_NATIVE_CALL;
}

/* Only the frame of a native method has no pointer to bytecode. */
static bool can_be_interpreted_frame(struct walk *walk, uint64_t fp, enum native_call call)
{
    struct frame_words words = { 0 };
    uint64_t caller;
    read_frame_words(walk, fp, &words);
    return stack_read(&walk->stack, fp + WORD, &caller) && in_code_cache(walk, caller) && words.pool_cache &&
           (call != CALL_OF_NATIVE_METHOD || !words.bytecode);
}

/* Adds the frames from there on if they make the stack whole. An interpreted frame is found by its frame
 * pointer, which the native code has saved in an unknown place: it is the nearest from which the stack
 * follows. */
static bool walks_whole_from(struct walk *walk, enum native_call call, uint64_t pc, uint64_t sp)
{
    size_t depth = walk->depth, tries = in_interpreter(walk, pc) ? NATIVE_ENTRY_WORDS_MAX : 1;
    for (uint64_t fp = sp; tries-- > 0; fp += WORD) {
        if (in_interpreter(walk, pc) && !can_be_interpreted_frame(walk, fp, call))
            continue;
        if (walk_on(walk, (struct machine_frame){ pc, sp, fp, FROM_JAVA }, depth, true) == WALK_WHOLE)
            return true;
        walk->depth = depth;
    }
    return false;
}

static bool calls_library_of(struct walk *walk, uint64_t pc, uint64_t frame)
{
    uint64_t target;
    const struct span *library = native_code_at(walk->native, walk->pid, frame);
    return library && walk->machine->follows_call(walk, pc, &target) &&
           target - library->start < library->size;
}

/* The variables of native code can hold the frames of earlier calls, from which the stack follows just as
 * well. So all of the copy is searched, and a native method counts only if no other fits. Nor may a call of
 * the JVM's runtime fit, unless the method is seen to call the very library in which the walk has failed.
 *
 * With a link register, the place of a return address does not tell where the caller's frame begins. */
bool walk_search_java_caller(struct walk *walk)
{
    if (walk->machine->has_link_register || !walk_is_native_from(walk, 0))
        return false;
    size_t depth = walk->depth, methods = 0;
    bool fits_runtime = false;
    struct place found = { 0 };
    native_gap_mark(walk);
    size_t marked = walk->depth;
    for (uint64_t slot = walk->failed_sp, pc; methods < 2 && stack_read(&walk->stack, slot, &pc);
         slot += WORD) {
        enum native_call call = call_before(walk, pc);
        if (call == NO_NATIVE_CALL || (call == CALL_OF_RUNTIME && fits_runtime) ||
            !walks_whole_from(walk, call, pc, slot + WORD))
            continue;
        walk->depth = marked;
        fits_runtime |= call == CALL_OF_RUNTIME;
        methods += call == CALL_OF_NATIVE_METHOD;
        if (call == CALL_OF_NATIVE_METHOD)
            found = (struct place){ pc, slot + WORD };
    }
    if (methods == 1 && (!fits_runtime || calls_library_of(walk, found.pc, walk->frames[depth - 1])) &&
        walks_whole_from(walk, CALL_OF_NATIVE_METHOD, found.pc, found.sp))
        return true;
    walk->depth = depth;
    return false;
}
