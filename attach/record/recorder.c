/* Getting ready to record, and putting the result in place. The loop between is in recorder_loop.c. */
#include "attach/record/recorder.h"

#include <errno.h>

#include "attach/base/collections.h"
#include "attach/hotspot/settings.h"
#include "attach/record/jvm_sources.h"
#include "attach/record/recorder_loop.h"
#include "attach/record/run.h"
#include "attach/unwind/walk.h"

static bool wants_copies(enum stack_mode asked)
{
    return asked == STACKS_COPY || asked == STACKS_AUTO;
}

/* obstacle is why stacks cannot be walked, or NULL. */
static int choose_stacks(struct recorder *recorder, bool keeps_frame_pointers, const char *obstacle,
                         struct error *err)
{
    enum stack_mode *mode = &recorder->sampling.stacks;
    if (!walk_own_machine())
        obstacle = "stacks can be walked on x86-64 and aarch64 only";
    recorder->facts.can_walk = !obstacle;
    recorder->facts.keeps_frame_pointers = keeps_frame_pointers;
    if (obstacle && made_event_is_of_waits(recorder->sampling.made))
        return fail(
            err, -ENOTSUP,
            TEXT("-e %s needs to walk stacks, and %s", event_type_name(recorder->sampling.made), obstacle),
            NULL);
    bool copies = wants_copies(*mode);
    if (*mode == STACKS_COPY && obstacle)
        return fail(err, -ENOTSUP, obstacle, "use --stacks fp");
    if (copies && obstacle && (walk_own_machine() || !keeps_frame_pointers))
        arrput(recorder->notes, must_format("using frame pointers, because %s", obstacle));
    if (*mode == STACKS_AUTO)
        *mode = copies && !obstacle ? STACKS_COPY : STACKS_FP;
    if (*mode == STACKS_FP && !keeps_frame_pointers)
        arrput(recorder->notes,
               must_format("without -XX:+PreserveFramePointer, Java stacks will break or skip frames"));
    return 0;
}

int recorder_open(struct recorder *recorder, struct error *err)
{
    int rc = recorder->keeping.time
                 ? segments_output_open(&recorder->output, recorder->path, &recorder->keeping,
                                        &real_segment_ports, recorder->say, err)
                 : single_output_open(&recorder->output, recorder->path, err);
    return rc == 0 && recorder->follows_all ? choose_stacks(recorder, false, NULL, err) : rc;
}

int recorder_attach(struct recorder *recorder, const struct jvm *jvm, struct error *err)
{
    struct recorded_jvm *recorded = recorded_jvm_create(jvm, -1, recorder->sampling.is_frugal);
    arrput(recorder->jvms, recorded);
    int rc = recorded_jvm_begin(recorded, recorder->output->store, recorder->history_limit,
                                sample_clock_now(), err);
    if (recorder->output->check_write(recorder->output, rc) < 0)
        return rc;
    if (recorded->java && recorder->sampling.made != EVENT_ALLOC)
        recorded->java->is_walked = wants_copies(recorder->sampling.stacks);
    return recorded->java || !made_event_is_of_waits(recorder->sampling.made)
               ? jvm_sources_begin(recorder, recorded, err)
               : 0;
}

/* All JVMs are sampled in one way, which is frame pointers if one of them cannot be walked. */
int recorder_choose_stacks(struct recorder *recorder, struct error *err)
{
    if (recorder->sampling.made == EVENT_ALLOC)
        return 0;
    const struct error *obstacle = NULL;
    bool keeps_frame_pointers = true;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        keeps_frame_pointers &= jvm_flag(&recorder->jvms[i]->jvm, "PreserveFramePointer", false) == 1;
        obstacle = recorder->jvms[i]->java ? obstacle : &recorder->jvms[i]->unwalkable;
    }
    return choose_stacks(recorder, keeps_frame_pointers, obstacle ? ERROR_SENTENCE(obstacle) : NULL, err);
}

int recorder_launch(struct recorder *recorder, struct launch *launch, char *const *command, struct error *err)
{
    int rc = choose_stacks(recorder, launch_keeps_frame_pointers(command), NULL, err);
    if (rc < 0)
        return rc;
    char *options = jvm_sources_agent_options(recorder);
    recorder->launch = launch;
    rc = launch_prepare(launch, command, recorder->agent == AGENT_NEVER ? NULL : options, err);
    free(options);
    return rc;
}

static const char *why_no_jvm(const struct recorder *recorder)
{
    if (recorder->follows_all)
        return "no JVM was in sight; `perf-java list` shows those that are";
    if (recorder->agent == AGENT_NEVER)
        return "no sample met a JVM under the command; for one that ends at once, leave out --no-agent";
    return "the command started no JVM that loaded the agent; if it clears JAVA_TOOL_OPTIONS or has a /tmp "
           "of "
           "its own, start it first and record it by pid";
}

int recorder_run(struct recorder *recorder, struct error *err)
{
    int rc = recorder_loop(recorder, err);
    if (rc < 0)
        return rc;
    if (recorder->refusal.code && recorder->about.samples == 0) {
        *err = recorder->refusal;
        return err->code;
    }
    if (arrlen(recorder->about.jvms) == 0 && !recorder->output->is_continuous)
        arrput(recorder->notes, must_format("%s", why_no_jvm(recorder)));
    recorder_end_recording(recorder);
    return 0;
}

void recorder_close(struct recorder *recorder)
{
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        recorded_jvm_free(recorder->jvms[i]);
    arrfree(recorder->jvms);
    if (recorder->output)
        recorder->output->close(recorder->output);
    free_strings(recorder->notes);
    free_strings(recorder->earlier_notes);
    free_strings(recorder->caveats);
    about_free(&recorder->about);
}
