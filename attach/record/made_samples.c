#include "attach/record/made_samples.h"

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/events/kernel/proc_records.h"

#define MAPPINGS_INTERVAL (50 * MILLISECOND)

struct mapped_jvm {
    struct recorded_jvm *key;
    struct proc_records records;
    uint64_t next_look;
};

struct made_samples {
    struct perf_header header;
    struct stack_rewriter *rewriter;
    struct thread_namer *thread_namer;
    struct mapped_jvm *jvms;
    uint64_t record[PERF_RECORD_SIZE_MAX / 8];
};

struct made_samples *made_samples_create(enum event_type event, struct stack_rewriter *rewriter,
                                         struct thread_namer *thread_namer)
{
    struct made_samples *made = must_calloc(1, sizeof(*made));
    made_event_describe(event, &made->header);
    made->rewriter = rewriter;
    made->thread_namer = thread_namer;
    rewriter->file_header = &made->header;
    return made;
}

void made_samples_free(struct made_samples *made)
{
    if (!made)
        return;
    for (size_t i = 0; i < hmlenu(made->jvms); i++)
        proc_records_free(&made->jvms[i].records);
    hmfree(made->jvms);
    perf_header_free(&made->header);
    free(made);
}

void made_samples_forget_jvm(struct made_samples *made, struct recorded_jvm *jvm, bool has_ended)
{
    struct mapped_jvm *mapped = hmgetp_null(made->jvms, jvm);
    if (!mapped)
        return;
    if (has_ended)
        proc_records_exit(&mapped->records, sample_clock_now());
    proc_records_free(&mapped->records);
    (void)hmdel(made->jvms, jvm);
}

static void take_record(void *context, const struct perf_event_header *record, size_t size)
{
    struct made_samples *made = context;
    stack_rewriter_take(made->rewriter, record, size);
}

static struct mapped_jvm *add_jvm(struct made_samples *made, struct recorded_jvm *jvm)
{
    hmputs(made->jvms, ((struct mapped_jvm){ jvm, { &jvm->jvm.process, false, take_record, made } }));
    return hmgetp(made->jvms, jvm);
}

static struct proc_records *records_of(struct made_samples *made, struct recorded_jvm *jvm, uint64_t time)
{
    struct mapped_jvm *mapped = hmgeti(made->jvms, jvm) < 0 ? add_jvm(made, jvm) : hmgetp(made->jvms, jvm);
    if (time >= mapped->next_look) {
        proc_records_mappings(&mapped->records, time);
        mapped->next_look = time + MAPPINGS_INTERVAL;
    }
    return &mapped->records;
}

void made_samples_note_mappings(struct made_samples *made, struct recorded_jvm *jvm)
{
    records_of(made, jvm, sample_clock_now());
}

void made_samples_prepare_rest(struct made_samples *made, struct recorded_jvm *jvm, pid_t tid,
                               uint64_t last_rest)
{
    thread_namer_prepare_rest(made->thread_namer, &jvm->jvm, tid, last_rest);
}

bool made_samples_note_rest(struct made_samples *made, struct recorded_jvm *jvm, pid_t tid, uint64_t time)
{
    records_of(made, jvm, time);
    return thread_namer_note_rest(made->thread_namer, &jvm->jvm, tid, time);
}

void made_samples_add(struct made_samples *made, struct recorded_jvm *jvm, const struct made_sample *sample)
{
    struct fields {
        struct perf_event_header header;
        uint64_t ip;
        pid_t pid, tid;
        uint64_t time, period, chain_size;
    };
    size_t room = COUNT_OF(made->record) - sizeof(struct fields) / 8,
           size = sample->chain_size < room ? sample->chain_size : room;
    if (size < 2 || sample->weight == 0)
        return;
    bool in_kernel = sample->chain[0] == (uint64_t)PERF_CONTEXT_KERNEL;
    uint16_t misc = (in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
                    (sample->is_waiting ? MADE_MISC_WAITING : 0);
    uint64_t time = sample->thread_name ? thread_namer_tell(made->thread_namer, jvm->jvm.pid, sample->tid,
                                                            sample->thread_name, sample->time)
                                        : sample->time;
    const struct fields fields = { { PERF_RECORD_SAMPLE, misc, (uint16_t)(sizeof(fields) + 8 * size) },
                                   sample->chain[1],
                                   jvm->jvm.pid,
                                   sample->tid,
                                   time,
                                   sample->weight,
                                   size };
    if (sample->thread_name && hmgeti(made->jvms, jvm) < 0)
        proc_records_token_code(&add_jvm(made, jvm)->records);
    if (!sample->is_named && !sample->thread_name) {
        records_of(made, jvm, sample->time);
        thread_namer_note_sample(made->thread_namer, &jvm->jvm, sample->tid, time);
    }
    if (sample->time > jvm->last_sample)
        jvm->last_sample = sample->time;
    memcpy(mempcpy(made->record, &fields, sizeof(fields)), sample->chain, 8 * size);
    stack_rewriter_write_sample(made->rewriter, (const struct perf_event_header *)made->record, time);
}
