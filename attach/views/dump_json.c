#include "attach/views/dump_json.h"

#include "attach/views/thread_groups.h"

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

static json_t *id_to_json(pid_t id)
{
    return id ? json_integer(id) : json_null();
}

static json_t *thread_to_json(const struct dumped_thread *thread)
{
    bool is_known = thread->state || thread->is_virtual;
    json_t *json =
        json_pack("{ss so so so so sb}", "name", thread->name, "tid", id_to_json(thread->tid), "inner_tid",
                  id_to_json(thread->inner_tid), "java_id",
                  is_known ? json_integer((json_int_t)thread->java_id) : json_null(), "daemon",
                  is_known ? json_boolean(thread->is_daemon) : json_null(), "virtual", thread->is_virtual);
    if (thread->carried)
        json_object_set_new(json, "carrying", json_integer((json_int_t)thread->carried->java_id));
    return json;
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
    return json_pack("{so ss? sb sb sb so so so}", "threads", threads, "state", first->state, "running",
                     first->is_running, "waiting_for_carrier", first->waits_for_carrier, "pinned",
                     first->is_pinned, "pinned_by",
                     first->pinning.name ? frame_to_json(&first->pinning) : json_null(), "lock",
                     lock_to_json(first), "frames", frames);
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
