#include "attach/record/run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "attach/base/collections.h"
#include "attach/events/waits/wait_sampler.h"
#include "attach/os/guarded_file.h"
#include "attach/os/mapped_file.h"
#include "attach/perf/features.h"
#include "attach/record/write_failure.h"
#include "attach/store/storage.h"

int recorder_bear_full_disk(struct recorder *recorder, int rc)
{
    if (rc == -ENOENT && recorder->full_disk_code) /* there was no space for the segment's directory */
        return 0;
    if (!recorder->rotation || !is_lack_of_space(rc))
        return rc;
    recorder->full_disk_code = rc;
    return 0;
}

void recorder_note_write(struct recorder *recorder, int rc)
{
    if (recorder_bear_full_disk(recorder, rc) < 0 && !recorder->facts.early_end.code)
        fail_to_write(&recorder->facts.early_end, rc, "write all of", recorder->path);
}

int recorder_store_about(struct recorder *recorder, char *const *more_caveats)
{
    struct about *about = &recorder->about;
    for (size_t i = 0; i < arrlenu(more_caveats); i++)
        arrput(about->caveats, must_format("%s", more_caveats[i]));
    for (size_t i = 0; i < arrlenu(recorder->notes); i++)
        arrput(about->caveats, must_format("%s", recorder->notes[i]));
    if (recorder->facts.early_end.code)
        arrput(about->caveats, must_format("it ended early: %s", recorder->facts.early_end.cause));
    int rc = about_store(about, recorder->current);
    free_strings(about->caveats);
    about->caveats = NULL;
    return rc;
}

void run_take_record(void *context, const struct perf_event_header *record, size_t size)
{
    struct run *run = context;
    stack_rewriter_take(run->rewriter, record, size);
    thread_namer_note_record(run->thread_namer, record);
}

static void describe(struct recorder *recorder, const struct perf_header *header)
{
    const struct sampling *sampling = &recorder->sampling;
    struct about *about = &recorder->about;
    if (sampling->made == EVENT_ALLOC && !about->rate)
        about->rate = must_format("every %" PRIu64 " bytes", sampling->allocation_interval);
    else if (sampling->made && !about->rate)
        about->rate = must_format("up to %" PRIu64 " Hz", sampling->frequency);
    about->start_of_day = 0;
    about_complete(about, header, &(struct side_records){ 0 });
    about->end = about->samples = 0;
}

int run_begin_files(struct run *run, struct error *err)
{
    struct recorder *recorder = run->recorder;
    char *names = recording_names_path(recorder->current);
    int rc = native_namer_begin_file(run->namer, names);
    if (rc < 0)
        fail_to_write(err, rc, "create", names);
    free(names);
    int file = rc < 0 ? rc : open(recorder->current, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (rc == 0 && file < 0)
        rc = file = fail_to_write(err, -errno, "create", recorder->current);
    stack_rewriter_begin_file(run->rewriter, file);
    if (recorder->rotation)
        perf_features_set_clock(run->rewriter->file_header);
    describe(recorder, run->rewriter->file_header);
    return rc;
}

static void note_unread_files(struct run *run)
{
    size_t count;
    const char *unread = native_code_find_unread(&run->rewriter->native, &count);
    if (unread)
        arrput(run->recorder->notes,
               must_format("warning: %s%s cannot be read as it was loaded, so its frames have no "
                           "names; " DELETED_FILE_REMEDY,
                           unread, count > 1 ? TEXT(" (one of %zu such files)", count) : ""));
    if ((unread = native_code_find_awaited(&run->rewriter->native, &count)))
        arrput(run->recorder->notes,
               must_format("warning: %s%s does not answer, so its frames have no names and stacks can break "
                           "there; " HUNG_MOUNT_REMEDY,
                           unread, count > 1 ? TEXT(" (one of %zu such files)", count) : ""));
}

void run_end_files(struct run *run)
{
    struct recorder *recorder = run->recorder;
    note_unread_files(run);
    thread_namer_end_round(run->thread_namer);
    recorder->about.samples = run->rewriter->samples;
    recorder->facts.samples += run->rewriter->samples;
    recorder_note_write(recorder, stack_rewriter_end_file(run->rewriter));
}

void run_finish_waits(struct run *run, struct recorded_jvm *recorded)
{
    if (!recorded->waits)
        return;
    run->recorder->facts.lacks_kernel_stacks |= wait_sampler_lacks_kernel(recorded->waits);
    wait_sampler_finish(recorded->waits, run->stopped ? run->recorder->about.end : sample_clock_now());
    recorded->waits = NULL;
}
