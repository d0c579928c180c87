#include "attach/unwind/continuation_entry.h"

/* Only JDK 27 exports the entry's layout. It has always had these fields in this order, but their distance
 * from the end of the frame differs. */
enum { PARENT_WORD, CONTINUATION_WORD, CHUNK_WORD, FLAGS_WORD };
#define DISTANCE_MIN (7 * WORD)
#define DISTANCE_MAX (12 * WORD)
#define IS_VIRTUAL_THREAD 1

/* 0 unless the frame that ends at end is the entry of a virtual thread. Any other continuation has no thread
 * of its own. */
static uint64_t find_continuation(const struct walk *walk, uint64_t start, uint64_t end)
{
    struct stack_copy stack = walk->stack;
    for (uint64_t distance = DISTANCE_MIN; distance <= DISTANCE_MAX && distance <= end - start;
         distance += WORD) {
        uint64_t fields = end - distance, parent, continuation, flags;
        if (stack_read(&stack, fields + FLAGS_WORD * WORD, &flags) && (uint32_t)flags == IS_VIRTUAL_THREAD &&
            stack_read(&stack, fields + PARENT_WORD * WORD, &parent) && parent == 0 &&
            stack_read(&stack, fields + CONTINUATION_WORD * WORD, &continuation) && continuation &&
            continuation % WORD == 0)
            return continuation;
    }
    return 0;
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
    uint64_t continuation =
        frame->arrival == INTERRUPTED ? 0 : find_continuation(walk, frame->sp, frame->sp + blob->frame_size);
    bool is_entry = continuation && is_entry_method(walk->java, blob->method);
    walk->mount = is_entry ? (struct mount){ walk->depth, frame->pc, walk->depth, frame->sp, continuation }
                           : (struct mount){ 0 };
}

void continuation_entry_note_barrier(struct walk *walk, uint64_t thawed_end, uint64_t carrier_sp)
{
    size_t depth = walk->depth - 1;
    uint64_t continuation = find_continuation(walk, thawed_end, carrier_sp);
    if (continuation)
        walk->mount = (struct mount){ depth, walk->frames[depth], depth, thawed_end, continuation, true };
}
