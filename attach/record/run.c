#include "attach/record/run.h"

#include <inttypes.h>
#include <malloc.h>

#include "attach/base/collections.h"
#include "attach/events/kernel/proc_records.h"
#include "attach/events/waits/wait_sampler.h"
#include "attach/os/guarded_file.h"
#include "attach/os/mapped_file.h"
#include "attach/os/threads.h"
#include "attach/perf/features.h"
#include "attach/record/write_failure.h"
#include "attach/store/invented_range.h"

#define FILE_BLOCK_SIZE 4096

void recorder_note_write(struct recorder *recorder, int rc)
{
    if (recorder->output->check_write(recorder->output, rc) < 0 && !recorder->facts.early_end.code)
        fail_to_write(&recorder->facts.early_end, rc, "write all of", recorder->path);
}

void recorder_tell(struct recorder *recorder)
{
    for (; recorder->notes_told < arrlenu(recorder->notes); recorder->notes_told++) {
        bool is_new = true;
        for (size_t i = 0; is_new && i < arrlenu(recorder->earlier_notes); i++)
            is_new = strcmp(recorder->earlier_notes[i], recorder->notes[recorder->notes_told]) != 0;
        if (is_new)
            recorder->say(recorder->notes[recorder->notes_told]);
    }
}

static struct about *about_with_caveats(struct recorder *recorder)
{
    struct about *about = &recorder->about;
    free_strings(about->caveats);
    about->caveats = NULL;
    for (size_t i = 0; i < arrlenu(recorder->caveats); i++)
        arrput(about->caveats, must_format("%s", recorder->caveats[i]));
    for (size_t i = 0; i < arrlenu(recorder->notes); i++)
        arrput(about->caveats, must_format("%s", recorder->notes[i]));
    if (recorder->facts.early_end.code)
        arrput(about->caveats, must_format("it ended early: %s", recorder->facts.early_end.cause));
    return about;
}

void recorder_end_recording(struct recorder *recorder)
{
    recorder_note_write(recorder, recorder->output->end(recorder->output, about_with_caveats(recorder)));
    recorder->facts.samples += recorder->about.samples;
}

static void write_thread_name(void *context, pid_t pid, pid_t tid, const char *name, uint64_t time)
{
    struct stack_rewriter *rewriter = ((struct run *)context)->rewriter;
    const struct perf_event_attr *attr = &rewriter->file_header->events[0].attr;
    const pid_t ids[] = { pid, tid };
    uint64_t words[JAVA_TEXT_MAX / 8 + 16] = { 0 };
    size_t trailer = 2 + (strlen(name) + 8) / 8, at = trailer;
    stpcpy(mempcpy(&words[1], ids, sizeof(ids)), name);
    if (attr->sample_type & PERF_SAMPLE_TID)
        memcpy(&words[at++], ids, sizeof(ids));
    if (attr->sample_type & PERF_SAMPLE_TIME)
        words[at] = time;
    const struct perf_event_header head = { PERF_RECORD_COMM, 0,
                                            (uint16_t)(8 * trailer + perf_trailer_size(attr)) };
    memcpy(words, &head, sizeof(head));
    perf_writer_add(&rewriter->writer, words, head.size);
}

static bool sampled_name(void *context, pid_t tid, bool is_first, char name[16])
{
    struct source *source = ((struct run *)context)->source;
    return source->sampled_name && source->sampled_name(source, tid, is_first, name);
}

void run_create_thread_namer(struct run *run)
{
    run->thread_namer = thread_namer_create((struct thread_namer_ports){
        &real_sample_clock, threads_read_name, read_name_renew, sampled_name, write_thread_name, run });
}

void run_take_record(void *context, const struct perf_event_header *record, size_t size)
{
    struct run *run = context;
    stack_rewriter_take(run->rewriter, record, size);
    if (record->type != PERF_RECORD_COMM && record->type != PERF_RECORD_FORK)
        return;
    pid_t tid;
    uint64_t time = perf_record_time(run->source->header, record);
    const char *name = perf_parse_thread_name(record, &tid);
    const struct perf_task *fork = perf_parse_task(record, PERF_RECORD_FORK);
    if (name)
        thread_namer_note_rename(run->thread_namer, tid, name, time);
    else if (fork && time) /* perf makes up forks for the threads that it finds running */
        thread_namer_note_fork(run->thread_namer, (pid_t)fork->pid, (pid_t)fork->tid, (pid_t)fork->parent_tid,
                               time);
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
    const struct store *store = run->recorder->output->store;
    int rc = native_namer_begin_file(run->namer, store_create_file(store, NAMES_FILE));
    int file = rc < 0 ? rc : store_create_file(store, SAMPLES_FILE);
    stack_rewriter_begin_file(run->rewriter, file);
    return file < 0 ? fail_to_write(err, file, "create", rc < 0 ? STORE_PATH(store, NAMES_FILE) : store->path)
                    : 0;
}

static void store_about(struct run *run)
{
    struct recorder *recorder = run->recorder;
    recorder_note_write(recorder, about_store(about_with_caveats(recorder), recorder->output->store));
    run->has_new_jvms = false;
}

/* A disk that fills later leaves no space for a new description, but this one can be written over. */
void run_start(struct run *run)
{
    struct recorder *recorder = run->recorder;
    recorder->about.start = recorder->output->start(recorder->output);
    describe(recorder, run->rewriter->file_header);
    if (recorder->output->is_continuous) {
        recorder->caveats = recorder->on_start(recorder);
        perf_writer_end_round(&run->rewriter->writer);
    }
    store_about(run);
}

/* Readers and a kill find only what is published, and by then the histories have all that it needs. */
void run_tick(struct run *run)
{
    struct recorder *recorder = run->recorder;
    struct output *output = recorder->output;
    struct perf_writer *writer = &run->rewriter->writer;
    struct namer_progress names = native_namer_progress(run->namer);
    recorder_note_write(recorder, names.error);
    if (run->has_new_jvms)
        store_about(run);
    if (output->is_continuous) {
        if (!output->full_disk_code)
            perf_writer_publish(writer);
        recorder_tell(recorder);
    }
    recorder_note_write(recorder, writer->error);
    struct output_progress progress = { writer->head.data.size + names.size,
                                        { writer->head.data.size, run->rewriter->samples,
                                          run->rewriter->last_time },
                                        names.files_ended };
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        progress.size += recorder->jvms[i]->history.size + FILE_BLOCK_SIZE;
    output->tick(output, &progress);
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

/* The first time from time on that is after the start, and after every sample. */
static uint64_t end_from(const struct run *run, uint64_t time)
{
    uint64_t start = run->recorder->about.start,
             last = run->rewriter->last_time > start ? run->rewriter->last_time : start;
    return last < time ? time : last + 1;
}

void run_end_files(struct run *run)
{
    struct recorder *recorder = run->recorder;
    note_unread_files(run);
    thread_namer_end_round(run->thread_namer);
    recorder->about.samples = run->rewriter->samples;
    recorder->about.end = end_from(run, recorder->about.end);
    if (recorder->output->is_continuous && run->rewriter->lost)
        arrput(recorder->notes,
               must_format("%" PRIu64 " samples were lost; lower -F or --stack-size", run->rewriter->lost));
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

static void write_record(void *context, const struct perf_event_header *record, size_t size)
{
    perf_writer_add(context, record, size);
    add_invented_range(context, record);
}

/* Only into the file: the walk has followed them all along. */
static void repeat_mappings(struct run *run, struct recorded_jvm *recorded)
{
    struct perf_writer *writer = &run->rewriter->writer;
    struct proc_records records = { recorded ? &recorded->jvm.process : NULL,
                                    writer->header->events[0].attr.sample_type & PERF_SAMPLE_CPU,
                                    write_record, writer };
    if (recorded)
        proc_records_mappings(&records, 0);
    else if (!run->recorder->sampling.is_bare)
        proc_records_kernel(&records);
    proc_records_free(&records);
}

static void begin_next(struct run *run, uint64_t start)
{
    struct recorder *recorder = run->recorder;
    struct error ignored; /* the codes tell enough */
    recorder_tell(recorder);
    free_strings(recorder->earlier_notes);
    recorder->earlier_notes = recorder->notes;
    recorder->notes = NULL;
    recorder->notes_told = 0;
    recorder_note_write(recorder, recorder->output->begin(recorder->output, start, &ignored));
    recorder_note_write(recorder, run_begin_files(run, &ignored));
    recorder->about.start = start;
    perf_features_set_clock(run->rewriter->file_header);
    describe(recorder, run->rewriter->file_header);
    about_clear_jvms(&recorder->about);
    thread_namer_begin_anew(run->thread_namer);
    repeat_mappings(run, NULL);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        struct about_jvm about = recorded_jvm_about(recorded);
        about_add_jvm(&recorder->about, &about);
        recorded_jvm_begin(recorded, recorder->output->store, recorder->history_limit, start, &ignored);
        history_write_tick(&recorded->history, 0);
        recorder_note_write(recorder, recorded->history.error);
        repeat_mappings(run, recorded);
    }
    perf_writer_end_round(&run->rewriter->writer);
    run->has_new_jvms = true;
    run_tick(run);
}

void run_turn(struct run *run, uint64_t drained)
{
    struct recorder *recorder = run->recorder;
    if (!recorder->output->is_due(recorder->output, drained))
        return;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        run_finish_waits(run, recorder->jvms[i]);
    uint64_t end = recorder->about.end = end_from(run, drained);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        recorder_note_write(recorder, recorded_jvm_end_history(recorder->jvms[i], end));
    run_end_files(run);
    recorder_end_recording(recorder);
    native_code_sweep(&run->rewriter->native, native_namer_forget, run->namer);
    begin_next(run, end);
    malloc_trim(0);
}
