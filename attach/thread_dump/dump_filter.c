#include "attach/thread_dump/dump_filter.h"

#include "attach/hotspot/code/load_record.h"

void dump_keep_threads(struct thread_dump *dump, const regex_t *pattern)
{
    struct dumped_thread *threads = dump->threads;
    for (size_t i = 0; i < arrlenu(threads); i++)
        threads[i].is_hidden |= regexec(pattern, threads[i].name, 0, NULL, 0) != 0;
    for (size_t i = 0; i < arrlenu(threads); i++) {
        if (threads[i].is_hidden || !threads[i].is_deadlocked)
            continue;
        for (const struct dumped_thread *next = threads[i].owner; next && next->is_hidden; next = next->owner)
            threads[next - threads].is_hidden = false;
    }
}

/* A marker such as [broken stack] tells that Java frames may be missing. */
static bool is_of_java_stack(const struct frame *frame)
{
    return frame_kind_is_java(frame->kind) ||
           (frame->kind == FRAME_OTHER && strcmp(frame->name, UNKNOWN_NATIVE_FRAMES) != 0);
}

void dump_keep_java(struct thread_dump *dump)
{
    for (size_t i = 0; i < arrlenu(dump->stacks); i++) {
        struct frame *frames = dump->stacks[i];
        size_t kept = 0;
        for (size_t at = 0; at < arrlenu(frames); at++)
            if (is_of_java_stack(&frames[at]))
                frames[kept++] = frames[at];
        if (frames)
            stbds_header(frames)->length = kept;
    }
    for (size_t i = 0; i < arrlenu(dump->threads); i++) {
        struct dumped_thread *thread = &dump->threads[i];
        bool has_java = false;
        for (size_t at = 0; !has_java && at < arrlenu(thread->frames); at++)
            has_java = thread->state || frame_kind_is_java(thread->frames[at].kind);
        thread->is_hidden |= !has_java && !thread->is_deadlocked && !thread->is_virtual;
    }
}

size_t dump_count_shown(const struct thread_dump *dump)
{
    size_t count = 0;
    for (size_t i = 0; i < arrlenu(dump->threads); i++)
        count += !dump->threads[i].is_hidden;
    return count;
}
