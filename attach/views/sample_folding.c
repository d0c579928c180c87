#include "attach/views/sample_folding.h"

#include "attach/base/collections.h"
#include "attach/recording/thread_names.h"

struct stack_reader {
    struct profile *profile;
    struct recording *recording;
    struct native_names natives;
    struct thread_names threads;
    struct frame *native_frames; /* by question; NULL while the questions are being gathered */
    struct frame *frames;        /* of the current sample, leaf first */
    struct {
        const struct code *key;
        uint32_t *value;
    } * method_names;
};

static struct frame frame_named(struct stack_reader *reader, const char *name, enum frame_kind kind)
{
    return (struct frame){ profile_name(reader->profile, name, strlen(name)), kind };
}

static const uint32_t *names_of(struct stack_reader *reader, const struct code *code)
{
    uint32_t *names = hmget(reader->method_names, code);
    if (names)
        return names;
    struct load_method *methods = load_methods(code->load);
    for (size_t i = 0; i < arrlenu(methods); i++)
        arrput(names, profile_name(reader->profile, methods[i].name, strlen(methods[i].name)));
    arrfree(methods);
    hmput(reader->method_names, code, names);
    return names;
}

static enum frame_kind kind_of(const struct wire_load *load)
{
    static const enum frame_kind kinds[] = { [CODE_STUB] = FRAME_JVM,
                                             [CODE_COMPILED] = FRAME_JAVA,
                                             [CODE_INTERPRETED] = FRAME_INTERPRETED,
                                             [CODE_MARKER] = FRAME_OTHER };
    if (load->kind == CODE_STUB && strcmp(load_names(load), "Interpreter") == 0)
        return FRAME_INTERPRETED;
    return load->tier == 0 ? kinds[load->kind] : load->tier < 4 ? FRAME_C1 : FRAME_C2;
}

static void add_java_frames(struct stack_reader *reader, const struct code *code, uint64_t address)
{
    const struct wire_load *load = code->load;
    const uint32_t *names = names_of(reader, code);
    const struct inline_scope *scopes = load_scopes(load);
    uint32_t range = inline_range_at(load_ranges(load), load->range_count, address - load->start);
    for (uint16_t scope = range < load->range_count ? load_ranges(load)[range].scope : 0; scope;
         scope = scopes[scope].parent)
        arrput(reader->frames, ((struct frame){ names[scopes[scope].method], FRAME_INLINED }));
    arrput(reader->frames, ((struct frame){ names[0], kind_of(load) }));
}

static void add_address(struct stack_reader *reader, struct history *history,
                        const struct perf_sample *sample, struct native_question question, bool is_caller)
{
    const struct code *code =
        history && question.epoch ? history_find(history, question.address, sample->time) : NULL;
    bool generated =
        !code && question.epoch && recording_is_generated(reader->recording, sample->pid, question.address);
    if (code || (generated && history)) {
        if (reader->native_frames && code)
            add_java_frames(reader, code, question.address);
        else if (reader->native_frames)
            arrput(reader->frames, frame_named(reader, UNKNOWN_CODE, FRAME_OTHER));
        return;
    }
    /* After a call that never returns, the return address lies in the next function. Maps allow for that. */
    question.address -= is_caller && !generated;
    size_t index = native_names_ask(&reader->natives, question);
    if (reader->native_frames)
        arrput(reader->frames, reader->native_frames[index]);
}

static void gather_frames(struct stack_reader *reader, const struct perf_event_header *record,
                          const struct perf_sample *sample)
{
    struct history *history = recording_history(reader->recording, sample);
    uint32_t epoch = native_names_epoch(&reader->natives, sample->time);
    bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
         is_caller = false;
    uint64_t *stack;
    size_t size = perf_sample_stack(sample, &stack);
    arrclear(reader->frames);
    for (size_t i = 0; i < size; i++) {
        if (perf_is_context(stack[i]))
            in_kernel = stack[i] == (uint64_t)PERF_CONTEXT_KERNEL;
        else
            add_address(reader, history, sample,
                        (struct native_question){ stack[i], sample->pid, in_kernel ? 0 : epoch }, is_caller);
        is_caller = !perf_is_context(stack[i]);
    }
}

static struct frame native_frame(struct stack_reader *reader, struct native_question question,
                                 struct native_name name)
{
    const char *file = name.file ? basename(name.file) : "[unknown]";
    enum frame_kind kind = !question.epoch                                          ? FRAME_KERNEL
                           : strncmp(file, "libjvm.so", 9) == 0                     ? FRAME_JVM
                           : strncmp(file, "perf-", 5) == 0 && strstr(file, ".map") ? FRAME_JAVA
                           : strncmp(file, "jitted-", 7) == 0                       ? FRAME_JAVA
                                                                                    : FRAME_NATIVE;
    if (name.symbol || kind == FRAME_JAVA)
        return frame_named(reader, name.symbol ? name.symbol : UNKNOWN_CODE, kind);
    char *bracketed = must_format(*file == '[' ? "%s" : "[%s]", file);
    struct frame frame = frame_named(reader, bracketed, kind);
    free(bracketed);
    return frame;
}

/* A hybrid processor has the same event once for each kind of core, which the high half of config names. */
static bool is_first_event(const struct recording *recording, const struct perf_event_attr *attr)
{
    const struct perf_event_attr *first = &recording->perf.header.events[0].attr;
    return attr->type == first->type && (uint32_t)attr->config == (uint32_t)first->config;
}

static void add_stack(struct stack_reader *reader, enum side side, const struct perf_sample *sample)
{
    arrput(reader->frames,
           frame_named(reader, thread_name_at(&reader->threads, sample->tid, sample->time), FRAME_OTHER));
    for (struct frame *low = reader->frames, *high = &arrlast(reader->frames); low < high; low++, high--) {
        struct frame swapped = *low;
        *low = *high;
        *high = swapped;
    }
    profile_add(reader->profile, side, reader->frames, arrlenu(reader->frames), 1);
}

static void read_samples(struct stack_reader *reader, enum side side, struct stacks_summary *summary)
{
    struct recording *recording = reader->recording;
    *summary = (struct stacks_summary){ 0 };
    perf_reader_rewind(&recording->perf);
    for (struct perf_event_header *record; (record = perf_reader_next(&recording->perf));) {
        struct perf_sample sample;
        if (!perf_parse_sample(&recording->perf.header, record, &sample))
            continue;
        if (!is_first_event(recording, sample.attr)) {
            summary->other_events++;
            continue;
        }
        summary->without_history += sample.ip && !recording_history(recording, &sample) &&
                                    recording_is_generated(recording, sample.pid, *sample.ip);
        gather_frames(reader, record, &sample);
        if (reader->native_frames)
            add_stack(reader, side, &sample);
    }
}

int stacks_read(struct profile *profile, enum side side, struct recording *recording,
                struct stacks_summary *summary, struct error *err)
{
    struct stack_reader reader = { .profile = profile, .recording = recording };
    native_names_init(&reader.natives, recording);
    thread_names_init(&reader.threads, &reader.natives);
    read_samples(&reader, side, summary);
    int rc = native_names_answer(&reader.natives, recording, err);
    if (rc == 0) {
        reader.native_frames = must_calloc(hmlenu(reader.natives.questions), sizeof(struct frame));
        for (size_t i = 0; i < hmlenu(reader.natives.questions); i++)
            reader.native_frames[i] =
                native_frame(&reader, reader.natives.questions[i].key, reader.natives.questions[i].value);
        read_samples(&reader, side, summary);
    }
    for (ptrdiff_t i = 0; i < hmlen(reader.method_names); i++)
        arrfree(reader.method_names[i].value);
    hmfree(reader.method_names);
    arrfree(reader.frames);
    free(reader.native_frames);
    thread_names_free(&reader.threads);
    native_names_free(&reader.natives);
    return rc;
}
