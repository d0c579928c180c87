#include "attach/query/frame_names.h"

#include "attach/base/collections.h"

void frame_names_init(struct frame_names *names, struct recording *recording)
{
    *names = (struct frame_names){ recording };
    sh_new_arena(names->texts);
    stored_names_rewind(&recording->names);
    if (frame_names_need_perf(names))
        perf_names_init(&names->perf, recording);
}

/* Generated code without a history has names only in a map file, which perf knows where to find. */
bool frame_names_need_perf(const struct frame_names *names)
{
    struct recording *recording = names->recording;
    bool needs = !recording->has_names;
    for (ptrdiff_t i = 0; i < hmlen(recording->side.generated); i++)
        needs |= !recording_has_history(recording, recording->side.generated[i].key);
    return needs;
}

static bool is_for_perf(const struct frame_names *names, const struct sample *sample, const struct site *site)
{
    return names->perf.recording && (site->is_generated ? !sample->history : !names->recording->has_names);
}

/* After a call that never returns, the return address lies in the next function. Maps allow for that. */
static uint64_t instruction_of(const struct site *site)
{
    return *site->address - (site->is_caller && !site->is_generated);
}

static size_t ask(struct frame_names *names, const struct sample *sample, const struct site *site)
{
    uint32_t epoch = site->in_kernel ? 0 : perf_names_epoch(&names->perf, sample->time);
    return perf_names_ask(&names->perf, (struct perf_question){ instruction_of(site), sample->pid, epoch });
}

void frame_names_expect(struct frame_names *names, const struct sample *sample)
{
    for (size_t i = 0; i < arrlenu(sample->sites); i++)
        if (is_for_perf(names, sample, &sample->sites[i]))
            ask(names, sample, &sample->sites[i]);
}

/* A recording with names of its own is worth showing without the few that perf would add. */
int frame_names_prepare(struct frame_names *names, struct error *err)
{
    int rc = perf_names_answer(&names->perf, err);
    return names->recording->has_names ? 0 : rc;
}

bool frame_names_move_to(struct frame_names *names, uint64_t time)
{
    uint32_t before = names->epoch;
    names->epoch = names->perf.recording ? perf_names_epoch(&names->perf, time) : 0;
    return stored_names_advance(&names->recording->names, time) || names->epoch != before;
}

static void add_frame(struct frame_names *names, struct frame frame, struct frame **frames)
{
    ptrdiff_t number = shgeti(names->texts, frame.name);
    if (number < 0)
        number = shputi(names->texts, frame.name, true);
    frame.name = names->texts[number].key;
    frame.number = (uint32_t)number;
    arrput(*frames, frame);
}

/* symbol and path may be NULL or empty. */
static void add_native_frame(struct frame_names *names, const struct site *site, const char *symbol,
                             const char *path, struct frame **frames)
{
    const char *file = path && *path ? basename(path) : "[unknown]";
    enum frame_kind kind = site->in_kernel                                          ? FRAME_KERNEL
                           : strncmp(file, "libjvm.so", 9) == 0                     ? FRAME_JVM
                           : site->is_generated                                     ? FRAME_JAVA
                           : strncmp(file, "perf-", 5) == 0 && strstr(file, ".map") ? FRAME_JAVA
                                                                                    : FRAME_NATIVE;
    struct frame frame = { symbol, path && kind != FRAME_JAVA ? path : "", 0, kind };
    char bracketed[TEXT_SIZE];
    if (!symbol || !*symbol)
        frame.name = kind == FRAME_JAVA ? UNKNOWN_CODE
                     : *file == '['     ? file
                                        : text_format(bracketed, "[%s]", file);
    add_frame(names, frame, frames);
}

static const struct load_method *methods_of(struct frame_names *names, const struct wire_load *load)
{
    struct load_method *methods = hmget(names->methods, load);
    if (!methods) {
        methods = load_methods(load);
        hmput(names->methods, load, methods);
    }
    return methods;
}

static enum frame_kind kind_of(const struct wire_load *load)
{
    static const enum frame_kind kinds[] = {
        [CODE_STUB] = FRAME_JVM,     [CODE_COMPILED] = FRAME_JAVA, [CODE_INTERPRETED] = FRAME_INTERPRETED,
        [CODE_MARKER] = FRAME_OTHER, [CODE_KERNEL] = FRAME_KERNEL, [CODE_CLASS] = FRAME_CLASS
    };
    if (load->kind == CODE_STUB && strcmp(load_names(load), "Interpreter") == 0)
        return FRAME_INTERPRETED;
    return load->tier == 0 ? kinds[load->kind] : load->tier < 4 ? FRAME_C1 : FRAME_C2;
}

static void add_java_frames(struct frame_names *names, const struct site *site, struct frame **frames)
{
    const struct wire_load *load = site->code->load;
    const struct load_method *methods = methods_of(names, load);
    const struct inline_scope *scopes = load_scopes(load);
    struct inline_range range = load_range_at(load, *site->address);
    uint32_t line =
        load->flags & LOAD_OF_LINES ? (uint16_t)(*site->address - load->start) : load_line(load, range);
    for (uint16_t scope = range.scope; scope; scope = scopes[scope].parent) {
        const struct load_method *method = &methods[scopes[scope].method];
        add_frame(names, (struct frame){ method->name, method->file, line, FRAME_INLINED }, frames);
        line = load_call_line(load, scope);
    }
    add_frame(names, (struct frame){ methods[0].name, methods[0].file, line, kind_of(load) }, frames);
}

void frame_names_add(struct frame_names *names, const struct sample *sample, const struct site *site,
                     struct frame **frames)
{
    if (site->code) {
        add_java_frames(names, site, frames);
    } else if (is_for_perf(names, sample, site)) {
        size_t question = ask(names, sample, site);
        const struct perf_name *name = &names->perf.questions[question].value;
        add_native_frame(names, site, name->symbol, name->file, frames);
    } else if (site->is_generated) {
        add_frame(names, (struct frame){ UNKNOWN_CODE, "", 0, FRAME_OTHER }, frames);
    } else {
        const struct stored_name *name = stored_names_find(
            &names->recording->names, site->in_kernel ? KERNEL_PID : sample->pid, instruction_of(site));
        add_native_frame(names, site, name ? name->name : NULL, name ? name->file : NULL, frames);
    }
}

void frame_names_free(struct frame_names *names)
{
    for (ptrdiff_t i = 0; i < hmlen(names->methods); i++)
        arrfree(names->methods[i].value);
    hmfree(names->methods);
    shfree(names->texts);
    perf_names_free(&names->perf);
}
