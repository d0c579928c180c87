/* The scope of TARGETs: JVMs that are running, until the last of them ends. */
#include "attach/base/collections.h"
#include "attach/hotspot/settings.h"
#include "attach/record/code_sources.h"
#include "attach/record/jvm_set.h"

/* An event that needs to walk stacks is dropped later if it cannot, and wants no code from the agent. */
static bool has_use_for_code(const struct recorder *recorder, const struct recorded_jvm *recorded)
{
    const struct event_set *events = &recorder->events;
    FOR_EACH_PRODUCER (events, event)
        if (events->is_stored[event] && producer_types[event]->needs_code &&
            (recorded->java || !producer_types[event]->needs_walk))
            return true;
    return false;
}

int recorder_attach(struct recorder *recorder, struct jvm *jvm, struct error *err)
{
    if (hmget(recorder->by_pid, jvm->pid)) {
        jvm_close(jvm);
        return 0;
    }
    int rc;
    struct recorded_jvm *recorded = jvm_set_prepare(recorder, jvm, -1, &rc, err);
    rc = recorder->output->check_write(recorder->output, rc);
    if (rc == 0 && has_use_for_code(recorder, recorded) &&
        (rc = code_sources_begin(recorder, recorded, err)) < 0)
        FOR_EACH_PRODUCER (&recorder->events, event)
            if (producer_types[event]->needs_code)
                rc = event_set_drop(&recorder->events, event, err);
    if (rc < 0 || (rc = jvm_set_add(recorder, recorded, err)) < 0)
        recorded_jvm_free(recorded);
    return rc;
}

static bool is_over(struct scope *scope, struct recorder *recorder)
{
    (void)scope;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        if (!recorded_jvm_is_over(recorder->jvms[i]))
            return false;
    return true;
}

/* All JVMs are sampled in one way, which is frame pointers if one of them cannot be walked. */
int recorder_follow_attached(struct recorder *recorder, struct error *err)
{
    struct scope *scope = must_calloc(1, sizeof(*scope));
    const struct error *obstacle = NULL;
    bool keeps_frame_pointers = true;
    *scope = (struct scope){ -1, .is_over = is_over };
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        keeps_frame_pointers &= jvm_flag(&recorded->jvm, "PreserveFramePointer", false) == 1;
        obstacle = recorded->java ? obstacle : &recorded->unwalkable;
    }
    recorder->events.setup.scope = arrlen(recorder->jvms) > 1 ? PROCESS_SET : PROCESS_TREE;
    return recorder_follow(recorder, scope, keeps_frame_pointers, obstacle ? ERROR_SENTENCE(obstacle) : NULL,
                           err);
}
