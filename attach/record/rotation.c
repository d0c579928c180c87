#include "attach/record/rotation.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/kernel/proc_records.h"
#include "attach/record/write_failure.h"
#include "attach/store/invented_range.h"
#include "attach/store/segments/segment_files.h"
#include "attach/store/segments/segment_hook.h"
#include "attach/store/segments/segment_repair.h"
#include "attach/store/storage.h"

/* So that dropping one segment never costs most of what is kept. */
#define SEGMENTS_IN_SIZE_MIN 4

#define RETRY_INTERVAL SECOND
#define FILE_BLOCK_SIZE 4096

/* Room is kept for this many times the growth of the last tick. */
#define GROWTH_MARGIN 3

/* glibc would raise this with each large block that is freed, and then keep such blocks. */
#define OWN_MAPPING_SIZE (128 * 1024)

struct ended_segment {
    char *path;
    uint64_t number; /* among the namer's files */
    uint64_t end;
};

/* How much of the current segment's samples its other files cover. */
struct published_part {
    uint64_t size, samples, last_time;
};

struct rotation {
    struct segment_store store;
    struct segment_hook hook;
    char **caveats;              /* of every segment */
    char **told;                 /* the notes of the last one, which the next need not say again */
    struct ended_segment *ended; /* an stb array: those whose names are still being written */
    uint64_t number, due;        /* of the current one */
    struct segment_demand demand;
    struct published_part published;
    bool has_begun, is_told_full, is_told_crowded_out, is_told_stuck;
};

static int make_segment(struct recorder *recorder, uint64_t start, struct error *err)
{
    free(recorder->current);
    recorder->current = segment_store_name(&recorder->rotation->store, start);
    recorder->about.start = start;
    int rc = segment_create(recorder->current);
    return rc < 0 ? fail_to_write(err, rc, "create", TEXT("%s.java", recorder->current)) : 0;
}

int rotation_open(struct recorder *recorder, struct error *err)
{
    const struct keeping *keeping = &recorder->keeping;
    int rc = keeping->hook ? segment_hook_check(keeping->hook, err) : 0;
    if (rc < 0)
        return rc;
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);
    struct rotation *rotation = recorder->rotation = must_calloc(1, sizeof(*rotation));
    rotation->hook = (struct segment_hook){ keeping->hook, keeping->segment, recorder->say };
    rc = segment_store_open(&rotation->store, recorder->path, keeping, err);
    return rc < 0 ? rc : recorder_bear_full_disk(recorder, make_segment(recorder, sample_clock_now(), err));
}

void rotation_close(struct recorder *recorder)
{
    struct rotation *rotation = recorder->rotation;
    if (recorder->current && !rotation->has_begun)
        segment_remove(recorder->current);
    segment_store_close(&rotation->store);
    segment_hook_finish(&rotation->hook);
    free_strings(rotation->caveats);
    free_strings(rotation->told);
    arrfree(rotation->ended);
    free(rotation);
}

pid_t rotation_child(const struct recorder *recorder)
{
    return recorder->rotation->hook.pid;
}

static void store_about(struct run *run)
{
    recorder_note_write(run->recorder, recorder_store_about(run->recorder, run->recorder->rotation->caveats));
    run->has_new_jvms = false;
}

/* Readers and a kill find only what is published, and by then the histories have all that it needs. */
static void publish(struct run *run)
{
    struct recorder *recorder = run->recorder;
    if (run->has_new_jvms)
        store_about(run);
    if (!recorder->full_disk_code)
        perf_writer_publish(&run->rewriter->writer);
    recorder_note_write(recorder, run->rewriter->writer.error);
    if (!recorder->full_disk_code)
        recorder->rotation->published =
            (struct published_part){ run->rewriter->writer.head.data.size, run->rewriter->samples,
                                     run->rewriter->last_time };
}

void rotation_begin(struct run *run)
{
    struct recorder *recorder = run->recorder;
    struct rotation *rotation = recorder->rotation;
    rotation->has_begun = run->has_new_jvms = true;
    rotation->due = recorder->about.start + recorder->keeping.segment;
    rotation->caveats = recorder->on_start(recorder);
    perf_writer_end_round(&run->rewriter->writer);
    for (size_t i = 0; i < arrlenu(rotation->store.finished); i++)
        if (rotation->store.finished[i].found_pending)
            segment_hook_add(&rotation->hook, rotation->store.finished[i].path);
}

static void tell_new_notes(struct recorder *recorder)
{
    char **told = recorder->rotation->told;
    for (; recorder->notes_told < arrlenu(recorder->notes); recorder->notes_told++) {
        bool is_new = true;
        for (size_t i = 0; is_new && i < arrlenu(told); i++)
            is_new = strcmp(told[i], recorder->notes[recorder->notes_told]) != 0;
        if (is_new)
            recorder->say(recorder->notes[recorder->notes_told]);
    }
}

/* After a failed write, the later samples may lack the code that names them. So the segment ends where it was
 * last published. */
static void cut_back(struct run *run, uint64_t *end)
{
    struct recorder *recorder = run->recorder;
    const struct published_part *published = &recorder->rotation->published;
    recorder->facts.samples -= recorder->about.samples - published->samples;
    recorder->about.samples = published->samples;
    *end = (published->last_time > recorder->about.start ? published->last_time : recorder->about.start) + 1;
    if (published->samples)
        segment_repair_cut(recorder->current, published->size);
    arrput(recorder->notes, must_format("the disk was full, so some samples or names are missing"));
}

/* A segment that is empty because the disk was full is deleted silently. */
static void put_away(struct run *run, uint64_t end)
{
    struct recorder *recorder = run->recorder;
    struct rotation *rotation = recorder->rotation;
    if (run->rewriter->lost)
        arrput(recorder->notes,
               must_format("%" PRIu64 " samples were lost; lower -F or --stack-size", run->rewriter->lost));
    tell_new_notes(recorder);
    if (recorder->full_disk_code)
        cut_back(run, &end);
    recorder->about.end = end;
    if (recorder->full_disk_code && !rotation->published.samples) {
        segment_remove(recorder->current);
    } else {
        store_about(run);
        segment_store_add(&rotation->store, recorder->current, end);
        arrput(rotation->ended,
               ((struct ended_segment){ must_format("%s", recorder->current), rotation->number, end }));
        recorder->facts.segments++;
    }
    free_strings(rotation->told);
    rotation->told = recorder->notes;
    recorder->notes = NULL;
    recorder->notes_told = 0;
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
    struct rotation *rotation = recorder->rotation;
    struct error ignored; /* the codes tell enough */
    recorder->full_disk_code = 0;
    rotation->number++;
    rotation->demand.size = 0;
    rotation->published = (struct published_part){ 0 };
    int made = make_segment(recorder, start, &ignored), begun = run_begin_files(run, &ignored);
    recorder_note_write(recorder, made < 0 ? made : begun);
    about_clear_jvms(&recorder->about);
    thread_namer_begin_anew(run->thread_namer);
    if (run->made)
        made_samples_begin_anew(run->made);
    repeat_mappings(run, NULL);
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++) {
        struct recorded_jvm *recorded = recorder->jvms[i];
        struct about_jvm about = recorded_jvm_about(recorded);
        about_add_jvm(&recorder->about, &about);
        recorded_jvm_begin(recorded, recorder->current, recorder->history_limit, start, &ignored);
        history_write_tick(&recorded->history, 0);
        recorder_note_write(recorder, recorded->history.error);
        repeat_mappings(run, recorded);
    }
    perf_writer_end_round(&run->rewriter->writer);
    run->has_new_jvms = true;
    publish(run);
}

static bool is_due(const struct recorder *recorder, uint64_t time)
{
    const struct rotation *rotation = recorder->rotation;
    uint64_t start = recorder->about.start;
    if (time <= start + MILLISECOND) /* it would have the same name */
        return false;
    if (recorder->full_disk_code)
        return rotation->published.samples || time > start + RETRY_INTERVAL;
    return time >= rotation->due || rotation->demand.size > recorder->keeping.max_size / SEGMENTS_IN_SIZE_MIN;
}

static void say_once(struct recorder *recorder, bool *is_told, const char *text)
{
    if (!*is_told)
        recorder->say(TEXT("the disk of %s %s", recorder->path, text));
    *is_told = true;
}

static void tell_of_space(struct recorder *recorder, bool has_dropped)
{
    struct rotation *rotation = recorder->rotation;
    if (segment_store_is_crowded_out(&rotation->store)) {
        say_once(recorder, &rotation->is_told_crowded_out,
                 "has been filled by another program; the newer segments from before that stay, whatever "
                 "their age, so make room to record more");
        return;
    }
    rotation->is_told_crowded_out = false;
    if (has_dropped)
        say_once(recorder, &rotation->is_told_full,
                 "is full, so the oldest segments go early; make room, or lower --max-size");
}

static void make_room(struct recorder *recorder)
{
    struct rotation *rotation = recorder->rotation;
    bool has_dropped = segment_store_make_room(&rotation->store, rotation->demand, recorder->full_disk_code);
    tell_of_space(recorder, has_dropped);
    if (!has_dropped)
        say_once(recorder, &rotation->is_told_stuck,
                 "is full, with no segment left to drop; samples are lost until there is room");
}

void rotation_turn(struct run *run, uint64_t drained)
{
    struct recorder *recorder = run->recorder;
    struct rotation *rotation = recorder->rotation;
    if (!is_due(recorder, drained))
        return;
    if (recorder->full_disk_code)
        make_room(recorder);
    else
        rotation->is_told_stuck = false;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        run_finish_waits(run, recorder->jvms[i]);
    uint64_t end = run->rewriter->last_time < drained ? drained : run->rewriter->last_time + 1;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        recorder_note_write(recorder, recorded_jvm_end_history(recorder->jvms[i], end));
    run_end_files(run);
    put_away(run, end);
    native_code_sweep(&run->rewriter->native, native_namer_forget, run->namer);
    begin_next(run, end);
    if (end >= rotation->due)
        rotation->due += (1 + (end - rotation->due) / recorder->keeping.segment) * recorder->keeping.segment;
    malloc_trim(0);
}

static void hand_on(struct rotation *rotation, uint64_t files_ended)
{
    while (arrlen(rotation->ended) > 0 && rotation->ended->number < files_ended) {
        segment_repair_names(rotation->ended->path, rotation->ended->end);
        segment_store_measure_again(&rotation->store, rotation->ended->path);
        segment_hook_add(&rotation->hook, rotation->ended->path);
        free(rotation->ended->path);
        arrdel(rotation->ended, 0);
    }
}

void rotation_tick(struct run *run)
{
    struct recorder *recorder = run->recorder;
    struct rotation *rotation = recorder->rotation;
    struct namer_progress names = native_namer_progress(run->namer);
    recorder_note_write(recorder, names.error);
    publish(run);
    uint64_t before = rotation->demand.size, size = run->rewriter->writer.head.data.size + names.size;
    for (size_t i = 0; i < arrlenu(recorder->jvms); i++)
        size += recorder->jvms[i]->history.size + FILE_BLOCK_SIZE;
    if (!recorder->full_disk_code) /* these sizes would count bytes that were never written */
        rotation->demand =
            (struct segment_demand){ size, size > before ? GROWTH_MARGIN * (size - before) : 0 };
    tell_of_space(recorder, segment_store_trim(&rotation->store, rotation->demand));
    hand_on(rotation, names.files_ended);
    segment_hook_tend(&rotation->hook);
    tell_new_notes(recorder);
}

void rotation_end(struct run *run)
{
    struct recorder *recorder = run->recorder;
    uint64_t last =
        run->rewriter->last_time > recorder->about.start ? run->rewriter->last_time : recorder->about.start;
    put_away(run, last < recorder->about.end ? recorder->about.end : last + 1);
    hand_on(recorder->rotation, UINT64_MAX);
}
