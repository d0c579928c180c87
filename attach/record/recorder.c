/* Getting ready to record. The loop is in recorder_loop.c. */
#include <errno.h>
#include <sys/epoll.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/record/jvm_set.h"

struct recorder *recorder_create(const struct record_options *options, struct output *output,
                                 struct record_result *result)
{
    struct recorder *recorder = must_calloc(1, sizeof(*recorder));
    recorder->options = options;
    recorder->result = result;
    recorder->output = output;
    recorder->deaths = epoll_create1(EPOLL_CLOEXEC);
    recorder->walker = stack_walker_create();
    sample_pipeline_connect(recorder);
    recorder->events.setup =
        (struct producer_setup){ options->sampling, .sink = &recorder->sink, .report = &result->report };
    event_set_create(&recorder->events);
    return recorder;
}

void recorder_close_scope(struct recorder *recorder)
{
    if (recorder->scope && recorder->scope->close)
        recorder->scope->close(recorder->scope);
    free(recorder->scope);
    recorder->scope = NULL;
}

void recorder_free(struct recorder *recorder)
{
    jvm_set_clear(recorder);
    event_set_close(&recorder->events);
    recorder_close_scope(recorder);
    close_fd(&recorder->deaths);
    stack_walker_free(recorder->walker);
    thread_namer_free(recorder->thread_namer);
    history_writer_close(&recorder->timeline);
    sample_file_free(&recorder->file);
    about_free(&recorder->about);
    free_strings(recorder->earlier_notes);
    free_strings(recorder->caveats);
    free(recorder);
}

void recorder_tell(struct recorder *recorder)
{
    char *const *notes = recorder->result->report.notes;
    for (; recorder->notes_told < arrlenu(notes); recorder->notes_told++) {
        bool is_new = true;
        for (size_t i = 0; is_new && i < arrlenu(recorder->earlier_notes); i++)
            is_new = strcmp(recorder->earlier_notes[i], notes[recorder->notes_told]) != 0;
        if (is_new)
            recorder->options->say(notes[recorder->notes_told]);
    }
}

int recorder_follow(struct recorder *recorder, struct scope *scope, bool keeps_frame_pointers,
                    const char *obstacle, struct error *err)
{
    struct event_set *events = &recorder->events;
    enum stack_mode *mode = &events->setup.sampling.stacks;
    recorder->scope = scope;
    if (!walk_own_machine())
        obstacle = "stacks can be walked on x86-64 and aarch64 only";
    FOR_EACH_PRODUCER (events, event) {
        if (!obstacle || !producer_types[event]->needs_walk)
            continue;
        fail(err, -ENOTSUP, TEXT("-e %s needs to walk stacks, and %s", event_type_name(event), obstacle),
             NULL);
        if (event_set_drop(events, event, err) < 0)
            return err->code;
    }
    if (*mode == STACKS_COPY && obstacle && events->is_stored[EVENT_KERNEL]) {
        fail(err, -ENOTSUP, obstacle, "use --stacks fp");
        if (event_set_drop(events, EVENT_KERNEL, err) < 0)
            return err->code;
    }
    if (!events_need_code(&events->setup.sampling) || (obstacle && !events->is_stored[EVENT_KERNEL]))
        *mode = STACKS_NONE;
    if (*mode == STACKS_AUTO && obstacle && (walk_own_machine() || !keeps_frame_pointers))
        recorder_note(recorder, "using frame pointers, because %s", obstacle);
    if (*mode == STACKS_AUTO)
        *mode = obstacle ? STACKS_FP : STACKS_COPY;
    if (*mode == STACKS_FP && !keeps_frame_pointers)
        recorder_note(recorder, "without -XX:+PreserveFramePointer, Java stacks will break or skip frames");
    recorder->result->stacks = *mode;
    recorder->result->can_walk = !obstacle;
    recorder->result->keeps_frame_pointers = keeps_frame_pointers;
    return 0;
}
