/* Getting ready to record, and putting the result in place. The loop between is in recorder_loop.c. */
#include "attach/capture/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/capture/jvm_sources.h"
#include "attach/capture/recorder_loop.h"
#include "attach/hotspot/settings.h"
#include "attach/recording/storage.h"
#include "attach/unwind/walk.h"
#include "attach/writing/write_failure.h"

static int make_room(struct recorder *recorder, struct error *err)
{
    struct stat status;
    if (lstat(recorder->path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
        return fail(err, -EINVAL, TEXT("%s is not a regular file", recorder->path),
                    "move it, or " ELSEWHERE_REMEDY);
    char *old = recording_old_path(recorder->path);
    int rc = recording_check_replaceable(recorder->path, err);
    if (rc == 0)
        rc = recording_check_replaceable(old, err);
    free(old);
    if (rc < 0)
        return fail(err, rc, err->cause, "move it, or " ELSEWHERE_REMEDY);
    recorder->temporary = must_format("%s.%d.new", recorder->path, getpid());
    recording_remove(recorder->temporary);
    char *directory = recording_directory(recorder->temporary);
    rc = mkdir(directory, 0700) < 0 ? fail_to_write(err, -errno, "write beside", recorder->path) : 0;
    free(directory);
    return rc;
}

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
        obstacle = "stacks can be walked on x86-64 only";
    recorder->facts.can_walk = !obstacle;
    recorder->facts.keeps_frame_pointers = keeps_frame_pointers;
    if (obstacle && made_event_is_of_waits(recorder->sampling.made))
        return fail(
            err, -ENOTSUP,
            TEXT("-e %s needs to walk stacks, and %s", made_event_name(recorder->sampling.made), obstacle),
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

int recorder_attach(struct recorder *recorder, const struct jvm *jvm, struct error *err)
{
    struct recorded_jvm *recorded = must_calloc(1, sizeof(*recorded));
    recorded->jvm = *jvm;
    recorded->channel.fd = -1;
    arrput(recorder->jvms, recorded);
    int rc = make_room(recorder, err);
    if (rc < 0 || (rc = recorded_jvm_begin(recorded, recorder->temporary, recorder->history_limit, err)) < 0)
        return rc;
    if (recorder->sampling.made == MADE_ALLOC)
        return jvm_sources_begin(recorder, recorded, err);

    bool keeps_frame_pointers = jvm_flag(&recorded->jvm, "PreserveFramePointer", false) == 1;
    if (recorded->java)
        recorded->java->is_walked = wants_copies(recorder->sampling.stacks);
    if (recorded->java || !made_event_is_of_waits(recorder->sampling.made))
        rc = jvm_sources_begin(recorder, recorded, err);
    return rc < 0 ? rc
                  : choose_stacks(recorder, keeps_frame_pointers,
                                  recorded->java ? NULL : ERROR_SENTENCE(&recorded->unwalkable), err);
}

int recorder_launch(struct recorder *recorder, struct launch *launch, char *const *command, struct error *err)
{
    int rc = make_room(recorder, err);
    if (rc < 0 || (rc = choose_stacks(recorder, launch_keeps_frame_pointers(command), NULL, err)) < 0)
        return rc;
    char *options = jvm_sources_agent_options(recorder);
    recorder->launch = launch;
    rc = launch_prepare(launch, command, recorder->agent == AGENT_NEVER ? NULL : options, err);
    free(options);
    return rc;
}

static void end_jvm(struct recorder *recorder, struct recorded_jvm *recorded)
{
    pid_t pid = recorded->jvm.pid;
    jvm_sources_end(recorder, recorded);
    recorder->facts.has_only_sampled_code |= recorded->is_watched;
    cpu_meter_add_to(&recorded->cpu, &recorder->facts.cpu);
    recorder_note_write(recorder, recorded_jvm_end(recorded));
    if (recorded->status.error) {
        arrput(recorder->notes,
               must_format("JVM %d has no %s: %s", pid, recorded->made ? "samples" : "Java names",
                           recorded->status.message));
        char *path = recording_history_path(recorder->temporary, pid);
        unlink(path);
        free(path);
    }
}

static int put_in_place(struct recorder *recorder, struct error *err)
{
    char *old = recording_old_path(recorder->path);
    struct stat status;
    int rc = lstat(recorder->path, &status) == 0 ? recording_move(recorder->path, old, err) : 0;
    if (rc == 0)
        rc = recording_move(recorder->temporary, recorder->path, err);
    if (rc < 0)
        fail(err, rc, err->cause, TEXT("%s; the new recording is %s", err->remedy, recorder->temporary));
    free(old);
    free(recorder->temporary);
    recorder->temporary = NULL;
    return rc;
}

static void store_about(struct recorder *recorder)
{
    const struct sampling *sampling = &recorder->sampling;
    if (sampling->made == MADE_ALLOC)
        recorder->about.rate = must_format("every %" PRIu64 " bytes", sampling->allocation_interval);
    else if (sampling->made)
        recorder->about.rate = must_format("up to %" PRIu64 " Hz", sampling->frequency);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        arrput(
            recorder->about.jvms,
            ((struct about_jvm){ recorded->jvm.pid, must_format("%s", recorded->main ? recorded->main : ""),
                                 must_format("%s", recorded->version.text) }));
    }
    for (size_t i = 0; i < arrlenu(recorder->notes); i++)
        arrput(recorder->about.caveats, must_format("%s", recorder->notes[i]));
    if (recorder->facts.early_end.code)
        arrput(recorder->about.caveats, must_format("it ended early: %s", recorder->facts.early_end.cause));
    about_store(&recorder->about, recorder->temporary);
}

int recorder_run(struct recorder *recorder, struct error *err)
{
    int rc = recorder_loop(recorder, err);
    if (recorder->launch) /* JVMs that start from now on find nobody listening, and run as usual */
        close_fd(&recorder->launch->directory.listener);
    if (rc < 0 || (rc = jvm_sources_check(recorder, err)) < 0)
        return rc;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        end_jvm(recorder, recorder->jvms[i]);
    if (arrlen(recorder->jvms) == 0 && recorder->agent == AGENT_NEVER)
        arrput(recorder->notes,
               must_format(
                   "no sample met a JVM under the command; for one that ends at once, leave out --no-agent"));
    else if (arrlen(recorder->jvms) == 0)
        arrput(
            recorder->notes,
            must_format("the command started no JVM that loaded the agent; if it clears JAVA_TOOL_OPTIONS or "
                        "has a /tmp of its own, start it first and record it by pid"));
    store_about(recorder);
    recorder->facts.is_discarded = recorder->facts.samples == 0 && access(recorder->path, F_OK) == 0;
    return recorder->facts.is_discarded ? 0 : put_in_place(recorder, err);
}

void recorder_close(struct recorder *recorder)
{
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        recorded_jvm_end(recorder->jvms[i]);
        jvm_close(&recorder->jvms[i]->jvm);
        free(recorder->jvms[i]->main);
        free(recorder->jvms[i]);
    }
    arrfree(recorder->jvms);
    if (recorder->listing)
        symtab_clear(recorder->listing);
    free(recorder->listing);
    if (recorder->temporary)
        recording_remove(recorder->temporary);
    free(recorder->temporary);
    free_strings(recorder->notes);
    about_free(&recorder->about);
}
