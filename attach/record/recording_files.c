#include "attach/record/recording_files.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/param.h>

#include "attach/base/collections.h"
#include "attach/events/proc_records.h"
#include "attach/os/guarded_file.h"
#include "attach/os/mapped_file.h"
#include "attach/perf/features.h"
#include "attach/record/write_failure.h"
#include "attach/store/timeline_file.h"

#define FILE_BLOCK_SIZE 4096

void recording_files_note_write(struct recorder *recorder, int rc)
{
    if (recorder->output->check_write(recorder->output, rc) < 0 && !recorder->result->early_end.code)
        fail_to_write(&recorder->result->early_end, rc, "write all of", recorder->options->path);
}

/* A full disk is worth making room on, but no failure of the timeline ends a recording. */
static void note_timeline_write(struct recorder *recorder, int rc)
{
    recorder->output->check_write(recorder->output, rc);
}

static struct about *about_with_caveats(struct recorder *recorder)
{
    const struct record_result *result = recorder->result;
    struct about *about = &recorder->about;
    free_strings(about->caveats);
    about->caveats = NULL;
    for (size_t i = 0; i < arrlenu(recorder->caveats); i++)
        arrput(about->caveats, must_format("%s", recorder->caveats[i]));
    for (size_t i = 0; i < arrlenu(result->report.notes); i++)
        arrput(about->caveats, must_format("%s", result->report.notes[i]));
    if (result->early_end.code)
        arrput(about->caveats, must_format("it ended early: %s", result->early_end.cause));
    return about;
}

static void store_about(struct recorder *recorder)
{
    recording_files_note_write(recorder, about_store(about_with_caveats(recorder), recorder->output->store));
    recorder->has_new_jvms = false;
}

void recording_files_add_jvm(struct recorder *recorder, struct recorded_jvm *recorded)
{
    about_add_jvm(&recorder->about,
                  &(struct about_jvm){ recorded->jvm.pid, recorded->main, recorded->version.text,
                                       recorded->container, recorded->jvm.process.start_time });
    recorder->has_new_jvms = true;
}

static int create_files(struct recorder *recorder, struct error *err)
{
    const struct store *store = recorder->output->store;
    int rc = native_namer_begin_file(recorder->walker->namer, store_create_file(store, NAMES_FILE));
    int file = rc < 0 ? rc : store_create_file(store, SAMPLES_FILE);
    note_timeline_write(recorder, timeline_create(&recorder->timeline,
                                                  file < 0 ? file : store_create_file(store, TIMELINE_FILE)));
    sample_file_begin(&recorder->file, file);
    recorder->file.writer.compresses = recorder->output->is_continuous;
    return file < 0 ? fail_to_write(err, file, "create", rc < 0 ? STORE_PATH(store, NAMES_FILE) : store->path)
                    : 0;
}

static void describe(struct recorder *recorder, uint64_t start)
{
    struct about *about = &recorder->about;
    about->start = start;
    about->start_of_day = 0;
    about->has_timeline = true;
    about_complete(about, recorder->file.header, &(struct side_records){ 0 });
    about->end = about->samples = about->all_samples = 0;
}

/* A disk that fills later leaves no space for a new description, but this one can be written over. */
int recording_files_start(struct recorder *recorder, struct error *err)
{
    struct output *output = recorder->output;
    const struct producer *kernel = recorder->events.producers[EVENT_KERNEL];
    sample_file_describe(&recorder->file, recorder->result->events, kernel ? kernel->header : NULL);
    int rc = output->check_write(output, create_files(recorder, err));
    if (rc < 0)
        return rc;
    describe(recorder, output->start(output));
    if (output->is_continuous) {
        recorder->caveats = recorder->options->on_start(recorder->options, recorder->result);
        perf_writer_end_round(&recorder->file.writer);
    }
    store_about(recorder);
    return 0;
}

/* Readers and a kill find only what is published, and by then the histories have all that it needs. */
void recording_files_tick(struct recorder *recorder)
{
    struct output *output = recorder->output;
    struct perf_writer *writer = &recorder->file.writer;
    struct namer_progress names = native_namer_progress(recorder->walker->namer);
    recording_files_note_write(recorder, names.error);
    history_write_tick(&recorder->timeline, 0);
    note_timeline_write(recorder, recorder->timeline.error);
    if (recorder->has_new_jvms)
        store_about(recorder);
    if (output->is_continuous) {
        if (!output->full_disk_code)
            perf_writer_publish(writer);
        recorder_tell(recorder);
    }
    recording_files_note_write(recorder, writer->error);
    struct output_progress progress = { writer->head.data.size + names.size + recorder->timeline.size,
                                        { writer->head.data.size, recorder->file.last_time,
                                          recorder->about.samples, recorder->file.samples },
                                        names.files_ended };
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        progress.size += recorder->jvms[i]->history.size + FILE_BLOCK_SIZE;
    output->tick(output, &progress);
}

static void note_unread_files(struct recorder *recorder)
{
    size_t count;
    const char *unread = native_code_find_unread(&recorder->walker->native, &count);
    if (unread)
        recorder_note(recorder,
                      "warning: %s%s cannot be read as it was loaded, so its frames have no "
                      "names; " DELETED_FILE_REMEDY,
                      unread, count > 1 ? TEXT(" (one of %zu such files)", count) : "");
    if ((unread = native_code_find_awaited(&recorder->walker->native, &count)))
        recorder_note(recorder,
                      "warning: %s%s does not answer, so its frames have no names and stacks can break "
                      "there; " HUNG_MOUNT_REMEDY,
                      unread, count > 1 ? TEXT(" (one of %zu such files)", count) : "");
}

/* The first time from time on that is after the start, and after every sample. */
static uint64_t end_from(const struct recorder *recorder, uint64_t time)
{
    return MAX(time, MAX(recorder->file.last_time, recorder->about.start) + 1);
}

void recording_files_end_samples(struct recorder *recorder)
{
    struct sample_file *file = &recorder->file;
    note_unread_files(recorder);
    thread_namer_end_round(recorder->thread_namer);
    recorder->about.all_samples = file->samples;
    recorder->about.end = end_from(recorder, recorder->about.end);
    if (recorder->output->is_continuous && file->lost)
        recorder_note(recorder, "%" PRIu64 " samples were lost; lower -F or --stack-size", file->lost);
    native_code_add_build_ids(&recorder->walker->native, file->header);
    recording_files_note_write(recorder, sample_file_end(file));
    note_timeline_write(recorder, timeline_finish(&recorder->timeline));
}

void recording_files_hand_over(struct recorder *recorder)
{
    recording_files_note_write(recorder,
                               recorder->output->end(recorder->output, about_with_caveats(recorder)));
    recorder->result->samples += recorder->about.all_samples;
}

static void write_record(void *file, const struct perf_event_header *record, size_t size)
{
    sample_file_add_record(file, record, size);
}

/* Only into the file: the walk has followed them all along. process is NULL for the kernel's. */
static void repeat_mappings(struct sample_file *file, struct process *process)
{
    struct proc_records records = { process, file->header->events->attr.sample_type & PERF_SAMPLE_CPU,
                                    write_record, file };
    if (process)
        proc_records_mappings(&records, 0);
    else
        proc_records_kernel(&records);
    proc_records_free(&records);
}

/* The last waits have moved start past samples that are still in the kernel's buffers. Those are no older
 * than drained, and a history can name only what ran after it began. */
static void begin_next(struct recorder *recorder, uint64_t start, uint64_t drained)
{
    struct error ignored; /* the codes tell enough */
    recorder_tell(recorder);
    free_strings(recorder->earlier_notes);
    recorder->earlier_notes = recorder->result->report.notes;
    recorder->result->report.notes = NULL;
    recorder->notes_told = 0;
    recording_files_note_write(recorder, recorder->output->begin(recorder->output, start, &ignored));
    recording_files_note_write(recorder, create_files(recorder, &ignored));
    perf_features_set_clock(recorder->file.header);
    describe(recorder, start);
    about_clear_jvms(&recorder->about);
    thread_namer_begin_anew(recorder->thread_namer);
    if (recorder->events.producers[EVENT_KERNEL])
        repeat_mappings(&recorder->file, NULL);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        recording_files_add_jvm(recorder, recorded);
        recorded_jvm_begin(recorded, recorder->output->store, recorder->options->history_limit, drained,
                           &ignored);
        history_write_tick(&recorded->history, 0);
        recording_files_note_write(recorder, recorded->history.error);
        repeat_mappings(&recorder->file, &recorded->jvm.process);
    }
    perf_writer_end_round(&recorder->file.writer);
    recorder->has_new_jvms = true;
    recording_files_tick(recorder);
}

void recording_files_turn(struct recorder *recorder, uint64_t drained)
{
    if (!recorder->output->is_due(recorder->output, drained))
        return;
    FOR_EACH_PRODUCER (&recorder->events, event)
        if (recorder->events.producers[event]->flush)
            recorder->events.producers[event]->flush(recorder->events.producers[event], sample_clock_now());
    timeline_producers_flush(&recorder->events.timeline, sample_clock_now());
    thread_namer_end_reports(recorder->thread_namer, drained);
    uint64_t end = recorder->about.end = end_from(recorder, drained);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        recording_files_note_write(recorder, recorded_jvm_end_history(recorder->jvms[i], end));
        recorded_jvm_carry_code_over(recorder->jvms[i], recorder->output->store);
    }
    recording_files_end_samples(recorder);
    recording_files_hand_over(recorder);
    native_code_sweep(&recorder->walker->native, native_namer_forget, recorder->walker->namer);
    begin_next(recorder, end, drained);
    malloc_trim(0);
}
