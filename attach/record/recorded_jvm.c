#include "attach/record/recorded_jvm.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "agent/shared/style.h"
#include "attach/base/collections.h"
#include "attach/base/files.h"
#include "attach/base/waiting.h"
#include "attach/client/agent_call.h"
#include "attach/os/container.h"
#include "attach/record/write_failure.h"

/* An exiting JVM waits for us to hang up. This long lets its last samples arrive while its memory is there.
 */
#define LAST_SAMPLES_TIME (30 * MILLISECOND)

#define IDLE_LOOK_INTERVAL SECOND

/* Rounds can be shorter than the watch needs. */
#define LOOK_INTERVAL (30 * MILLISECOND)

/* Nothing older than this is still on its way from the agent, or waiting in a buffer of samples. */
#define EVENT_DELAY_MAX (200 * MILLISECOND)
#define SAMPLE_DELAY_MAX (30 * SECOND)

/* Of a history, so much is kept for the next. The code that runs most is met first, and so is in that part.
 */
#define CARRIED_SIZE_MAX ((size_t)4 << 20)

struct recorded_jvm *recorded_jvm_create(const struct jvm *jvm, int channel, bool is_low_overhead)
{
    struct recorded_jvm *recorded = must_calloc(1, sizeof(*recorded));
    recorded->jvm = *jvm;
    recorded->channel.fd = channel;
    recorded->invented.sink = history_sink(&recorded->history);
    recorded->clock_shift = process_clock_shift(&recorded->jvm.process);
    recorded->main = jvm_main(&recorded->jvm);
    recorded->container = container_name(&recorded->jvm.process);
    recorded->version = jvm_version(&recorded->jvm);
    struct vm_layout layout;
    if (jvm_layout(&recorded->jvm, &layout, &recorded->unwalkable) == 0)
        recorded->java =
            java_process_create(recorded->jvm.memory, &layout, &recorded->invented, is_low_overhead);
    struct code_layout code;
    if (recorded->java && !code_layout_load(&code, recorded->jvm.structs, -ENOENT, 0))
        interpreted_frames_add_lines(&recorded->java->interpreted, &code);
    return recorded;
}

void recorded_jvm_free(struct recorded_jvm *recorded)
{
    inbox_close(&recorded->channel);
    java_process_free(recorded->java);
    java_stacks_free(&recorded->stacks);
    invented_names_clear(&recorded->invented);
    history_writer_close(&recorded->history);
    if (recorded->listing)
        symtab_clear(recorded->listing);
    free(recorded->listing);
    jvm_close(&recorded->jvm);
    free(recorded->container);
    free(recorded->main);
    free(recorded);
}

int recorded_jvm_begin(struct recorded_jvm *recorded, const struct store *store, uint64_t history_limit,
                       uint64_t time, struct error *err)
{
    const struct history_head head = { HISTORY_MAGIC, HISTORY_VERSION, recorded->jvm.pid,
                                       recorded->jvm.process.start_time, time };
    int rc =
        history_writer_open(&recorded->history, store_create_history(store, head.pid, recorded->history_name),
                            &head, history_limit);
    invented_names_clear(&recorded->invented);
    if (recorded->is_watched)
        java_process_begin_anew(recorded->java, time);
    return rc < 0 ? fail_to_write(err, rc, "create", STORE_PATH(store, recorded->history_name)) : 0;
}

int recorded_jvm_end_history(struct recorded_jvm *recorded, uint64_t time)
{
    history_write_end(&recorded->history, recorded->end, time);
    return history_writer_close(&recorded->history);
}

void recorded_jvm_carry_code_over(struct recorded_jvm *recorded, const struct store *store)
{
    if (!recorded->is_watched)
        return;
    size_t size = MIN(recorded->history.size, CARRIED_SIZE_MAX), at = sizeof(struct history_head);
    char *bytes = must_realloc(NULL, size + 1);
    int fd = files_open_entry(store->parts, recorded->history_name);
    ssize_t got = fd < 0 ? 0 : read(fd, bytes, size);
    close_fd(&fd);
    const struct wire_head **records = NULL, *record;
    while (got > (ssize_t)at && (record = history_next_record(bytes, (size_t)got, &at)))
        arrput(records, record);
    java_process_end_history(recorded->java, records, arrlenu(records));
    arrfree(records);
    free(bytes);
}

int recorded_jvm_watch(struct recorded_jvm *recorded, bool with_code, struct error *err)
{
    struct code_reader *reader;
    int rc = code_reader_open(&reader, &recorded->jvm, err);
    if (rc < 0)
        return rc;
    recorded->java->keeps_frame_pointers = jvm_flag(&recorded->jvm, "PreserveFramePointer", false) == 1;
    java_process_watch(recorded->java, reader, with_code);
    recorded->is_watched = true;
    return 0;
}

static void take_end(struct recorded_jvm *recorded, enum wire_end reason, uint64_t time)
{
    recorded->end = reason;
    recorded->sampled.has_exited |= reason == END_JVM_EXIT;
    recorded->hang_up_time =
        clock_now() + (recorded->java && recorded->java->is_walked ? LAST_SAMPLES_TIME : 0);
    /* Walks still add names after the JVM's exit, so that end is written last. */
    if (reason != END_JVM_EXIT)
        history_write_end(&recorded->history, reason, time);
}

int recorded_jvm_take(void *context, struct wire_head *record, struct error *err)
{
    struct recorded_jvm *recorded = context;
    struct wire_load *load = load_of(record);
    uint64_t number = record->size == sizeof(number) ? *(const uint64_t *)(record + 1) : 0;
    record->time -= (uint64_t)recorded->clock_shift;
    if (record->type == WIRE_STATUS) {
        agent_read_status(record, &recorded->status);
    } else if (record->type == WIRE_END && number > END_FINISHED && number < END_CUT) {
        take_end(recorded, (enum wire_end)number, record->time);
    } else if (load && load->kind <= CODE_COMPILED && load->start < INVENTED_START) {
        if (recorded->java)
            java_process_note_load(recorded->java, record->time, load);
        history_write(&recorded->history, record);
    } else if (record->type == WIRE_UNLOAD && number) {
        if (recorded->java)
            java_process_note_unload(recorded->java, record->time, number);
        history_write(&recorded->history, record);
    } else {
        return fail(err, -EPROTO,
                    TEXT("the agent in JVM %d sent something that is no code history", recorded->jvm.pid),
                    NULL);
    }
    return 0;
}

static void note_hang_up(struct recorded_jvm *recorded)
{
    if (!recorded->hang_up_time && !recorded->status.error)
        take_end(recorded, agent_reason_for_silence(&recorded->jvm.process), recorded->history.last_time);
    inbox_close(&recorded->channel);
}

bool recorded_jvm_listen(struct recorded_jvm *recorded, bool is_one_of_many)
{
    if (recorded->is_watched && recorded->java && recorded->end == END_FINISHED) {
        java_process_follow_start(recorded->java);
        if (!is_one_of_many && (java_process_is_urgent(recorded->java) ||
                                sample_clock_now() > recorded->java->watch->look_time + LOOK_INTERVAL))
            blob_mirror_look(&recorded->java->blobs);
        if (recorded->java->watch->has_ended)
            take_end(recorded, END_JVM_EXIT, 0);
    }
    if (recorded->channel.fd < 0)
        return false;
    ssize_t got = inbox_fill(&recorded->channel);
    struct wire_head *record;
    struct error ignored;
    int rc;
    while ((rc = agent_take_record(&recorded->channel, &record)) > 0 &&
           (rc = recorded_jvm_take(recorded, record, &ignored)) == 0)
        continue;
    if (rc < 0 || (got <= 0 && got != -EAGAIN))
        note_hang_up(recorded);
    else if (recorded->hang_up_time && clock_now() >= recorded->hang_up_time)
        inbox_close(&recorded->channel);
    return got >= AGENT_BACKLOG_SIZE;
}

/* An agent may have more to say. */
void recorded_jvm_note_death(struct recorded_jvm *recorded)
{
    recorded->has_died = recorded->sampled.has_exited = true;
    if (recorded->channel.fd < 0 && recorded->end == END_FINISHED)
        take_end(recorded, END_JVM_EXIT, 0);
}

bool recorded_jvm_is_over(const struct recorded_jvm *recorded)
{
    return recorded->channel.fd < 0 && (recorded->end == END_JVM_EXIT || recorded->has_died);
}

void recorded_jvm_tick(struct recorded_jvm *recorded)
{
    uint64_t now = sample_clock_now();
    if (recorded->jvm.structs)
        vm_structs_trim(recorded->jvm.structs);
    /* A tick vouches for all before it, which only an open channel with nothing unread can. */
    if (recorded->channel.fd >= 0 && poll(&(struct pollfd){ recorded->channel.fd, POLLIN }, 1, 0) == 0)
        history_write_tick(&recorded->history, now - EVENT_DELAY_MAX);
    if (recorded->channel.fd < 0 && !recorded->listing)
        history_write_tick(&recorded->history, recorded->last_sample);
    if (recorded->is_watched && recorded->java && now > recorded->java->watch->look_time + IDLE_LOOK_INTERVAL)
        blob_mirror_look(&recorded->java->blobs);
    if (recorded->java && !recorded->is_watched && now > SAMPLE_DELAY_MAX)
        blob_mirror_advance(&recorded->java->blobs, now - SAMPLE_DELAY_MAX);
}

static char *name_of(const struct span *span, char *out)
{
    *style_frame(&(struct style){ .java_names = true }, span_root(span), out) = '\0';
    return out;
}

/* Where the two lists disagree, nothing tells when the code changed, so those addresses get no name. */
static void take_undisputed(struct recorded_jvm *recorded, struct symtab *tab, struct symtab *other,
                            bool with_shared)
{
    static char name[FRAME_NAME_MAX + 1], other_name[FRAME_NAME_MAX + 1];
    for (struct span *span = spans_from(&tab->spans, 0); span; span = span_next(span)) {
        const struct span *rival = spans_from(&other->spans, span->start);
        name_of(span, name);
        bool alone = !rival || rival->start >= span_end(span);
        bool shared = !alone && rival->start == span->start && strcmp(name, name_of(rival, other_name)) == 0;
        struct wire_load load = { .start = span->start,
                                  .size = (uint32_t)span->size,
                                  .replayed = true,
                                  .kind = span_root(span)->owner ? CODE_COMPILED : CODE_STUB };
        if ((alone || (shared && with_shared)) && span->size < INT32_MAX && span->start < INVENTED_START)
            history_write_name(&recorded->history, load, recorded->history.last_time, name);
    }
}

void recorded_jvm_take_listings(struct recorded_jvm *recorded, struct symtab *before, struct symtab *after)
{
    take_undisputed(recorded, before, after, true);
    take_undisputed(recorded, after, before, false);
}
