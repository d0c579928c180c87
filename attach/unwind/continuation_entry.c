#include "attach/unwind/continuation_entry.h"

/* Only JDK 27 exports the layout, but it has always begun alike. */
enum { PARENT_WORD, CONTINUATION_WORD, CHUNK_WORD, FLAGS_WORD };
#define IS_VIRTUAL_THREAD 1

/* With the two words that end each frame. The entry became smaller when it stopped counting monitors. */
static const uint64_t frame_sizes[] = { 10 * WORD, 8 * WORD };

/* 0 unless the entry at sp is a virtual thread's. Any other continuation has no thread of its own. */
static uint64_t continuation_at(struct walk *walk, uint64_t sp)
{
    struct stack_copy stack = walk->stack;
    uint64_t parent, continuation, flags;
    return stack_read(&stack, sp + PARENT_WORD * WORD, &parent) && parent == 0 &&
                   stack_read(&stack, sp + FLAGS_WORD * WORD, &flags) &&
                   (uint32_t)flags == IS_VIRTUAL_THREAD &&
                   stack_read(&stack, sp + CONTINUATION_WORD * WORD, &continuation)
               ? continuation
               : 0;
}

static bool is_entry_method(struct java_process *java, uint64_t method)
{
    char name[JAVA_NAME_MAX + 1];
    if (!java->entry_method && method_read_name(java->memory, &java->layout, method, name) &&
        strcmp(name, CONTINUATION_ENTRY) == 0)
        java->entry_method = method;
    return method && method == java->entry_method;
}

void continuation_entry_note(struct walk *walk, const struct machine_frame *frame, const struct blob *blob)
{
    uint64_t continuation = frame->arrival == INTERRUPTED ? 0 : continuation_at(walk, frame->sp);
    bool is_entry = continuation && is_entry_method(walk->java, blob->method);
    walk->mount = is_entry ? (struct mount){ walk->depth, frame->pc, walk->depth, frame->sp, continuation }
                           : (struct mount){ 0 };
}

void continuation_entry_note_barrier(struct walk *walk, uint64_t thawed_end, uint64_t carrier_sp)
{
    size_t depth = walk->depth - 1;
    for (size_t i = 0; i < COUNT_OF(frame_sizes); i++) {
        uint64_t sp = carrier_sp - frame_sizes[i],
                 continuation = sp >= thawed_end ? continuation_at(walk, sp) : 0;
        if (continuation) {
            walk->mount = (struct mount){ depth, walk->frames[depth], depth, sp, continuation, true };
            return;
        }
    }
}
