#include "attach/views/dump_writer.h"

#include "attach/views/thread_groups.h"

static void write_frame(const struct frame *frame, FILE *out)
{
    if (frame_kind_is_java(frame->kind) && frame->line)
        fprintf(out, "    at %s(%s:%u)\n", frame->name, *frame->file ? frame->file : "?", frame->line);
    else if (frame_kind_is_java(frame->kind) && *frame->file)
        fprintf(out, "    at %s(%s)\n", frame->name, frame->file);
    else if (frame_kind_is_java(frame->kind))
        fprintf(out, "    at %s\n", frame->name);
    else if (frame->kind == FRAME_OTHER)
        fprintf(out, "       %s\n", frame->name);
    else
        fprintf(out, "       %s [%s]\n", frame->name,
                frame->kind == FRAME_KERNEL ? "kernel"
                : frame->kind == FRAME_JVM  ? "stub"
                : *frame->file              ? frame->file
                                            : "native");
}

static void write_state(const struct dumped_thread *thread, FILE *out)
{
    static const char *const uses[] = {
        [LOCK_ENTERING] = "waiting to lock",
        [LOCK_WAITING] = "in wait() on",
        [LOCK_PARKED] = "parked for",
        [LOCK_INITIALISING] = "waiting for the initialisation of",
    };
    fprintf(out, "  %s", thread->state ? thread->state : "no Java state");
    if (thread->lock_use)
        fprintf(out, ", %s %s", uses[thread->lock_use], thread->lock_class);
    else
        fputs(thread->is_running ? ", running" : ", not running", out);
    if (thread->owner)
        fprintf(out, ", held by \"%s\" tid=%d", thread->owner->name, thread->owner->tid);
    fputs(thread->is_deadlocked ? ": DEADLOCK\n" : "\n", out);
}

static void write_group(const struct thread_group *group, FILE *out)
{
    const struct dumped_thread *first = group->threads[0];
    fputc('\n', out);
    if (arrlen(group->threads) > 1)
        fprintf(out, "%zu threads:\n", arrlenu(group->threads));
    for (size_t i = 0; i < arrlenu(group->threads); i++) {
        const struct dumped_thread *thread = group->threads[i];
        fprintf(out, "\"%s\" tid=%d%s\n", thread->name, thread->tid,
                thread->state && thread->is_daemon ? " daemon" : "");
    }
    write_state(first, out);
    for (size_t i = 0; i < arrlenu(first->frames); i++)
        write_frame(&first->frames[i], out);
}

void dump_write_text(const struct thread_dump *dump, FILE *out)
{
    struct thread_group *groups = thread_groups_make(dump);
    size_t running = 0, deadlocked = 0;
    for (size_t i = 0; i < arrlenu(dump->threads); i++) {
        running += dump->threads[i].is_running;
        deadlocked += dump->threads[i].is_deadlocked;
    }
    fprintf(out, "JVM %d: %zu threads in %zu groups, %zu running", dump->pid, arrlenu(dump->threads),
            arrlenu(groups), running);
    if (deadlocked)
        fprintf(out, ", %zu in DEADLOCK", deadlocked);
    fputc('\n', out);
    for (size_t i = 0; i < arrlenu(groups); i++)
        write_group(&groups[i], out);
    thread_groups_free(groups);
}

static json_t *frame_to_json(const struct frame *frame)
{
    static const char *const kinds[] = { [FRAME_JAVA] = "java",
                                         [FRAME_JVM] = "stub",
                                         [FRAME_NATIVE] = "native",
                                         [FRAME_KERNEL] = "kernel",
                                         [FRAME_OTHER] = "marker" };
    return json_pack("{ss ss ss? so}", "kind",
                     kinds[frame_kind_is_java(frame->kind) ? FRAME_JAVA : frame->kind], "name", frame->name,
                     "file", *frame->file ? frame->file : NULL, "line",
                     frame->line ? json_integer(frame->line) : json_null());
}

static json_t *thread_to_json(const struct dumped_thread *thread)
{
    return json_pack("{ss si si so so}", "name", thread->name, "tid", thread->tid, "inner_tid",
                     thread->inner_tid, "java_id",
                     thread->state ? json_integer((json_int_t)thread->java_id) : json_null(), "daemon",
                     thread->state ? json_boolean(thread->is_daemon) : json_null());
}

static json_t *lock_to_json(const struct dumped_thread *thread)
{
    static const char *const uses[] = {
        [LOCK_ENTERING] = "enter",
        [LOCK_WAITING] = "wait",
        [LOCK_PARKED] = "park",
        [LOCK_INITIALISING] = "init",
    };
    if (!thread->lock_use)
        return json_null();
    return json_pack("{ss ss so sb}", "use", uses[thread->lock_use], "class", thread->lock_class, "owner",
                     thread->owner ? thread_to_json(thread->owner) : json_null(), "deadlock",
                     thread->is_deadlocked);
}

static json_t *group_to_json(const struct thread_group *group)
{
    const struct dumped_thread *first = group->threads[0];
    json_t *threads = json_array(), *frames = json_array();
    for (size_t i = 0; i < arrlenu(group->threads); i++)
        json_array_append_new(threads, thread_to_json(group->threads[i]));
    for (size_t i = 0; i < arrlenu(first->frames); i++)
        json_array_append_new(frames, frame_to_json(&first->frames[i]));
    return json_pack("{so ss? sb so so}", "threads", threads, "state", first->state, "running",
                     first->is_running, "lock", lock_to_json(first), "frames", frames);
}

json_t *dump_to_json(const struct thread_dump *dump)
{
    struct thread_group *groups = thread_groups_make(dump);
    json_t *list = json_array(), *notes = json_array();
    for (size_t i = 0; i < arrlenu(groups); i++)
        json_array_append_new(list, group_to_json(&groups[i]));
    for (size_t i = 0; i < arrlenu(dump->notes); i++)
        json_array_append_new(notes, json_string(dump->notes[i]));
    thread_groups_free(groups);
    return json_pack("{si so so}", "pid", dump->pid, "notes", notes, "groups", list);
}
