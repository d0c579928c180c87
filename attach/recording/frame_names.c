#include "attach/recording/frame_names.h"

#include "attach/base/collections.h"

void frame_names_init(struct frame_names *names, const struct recording *recording)
{
    *names = (struct frame_names){ 0 };
    native_names_init(&names->natives, recording);
}

/* Without a history, perf also names generated code, from a map file. */
static bool is_for_perf(const struct sample *sample, const struct site *site)
{
    return !site->is_generated || !sample->history;
}

static size_t ask(struct frame_names *names, const struct sample *sample, const struct site *site)
{
    /* After a call that never returns, the return address lies in the next function. Maps allow for that. */
    struct native_question question = { *site->address - (site->is_caller && !site->is_generated),
                                        sample->pid,
                                        site->in_kernel ? 0
                                                        : native_names_epoch(&names->natives, sample->time) };
    return native_names_ask(&names->natives, question);
}

void frame_names_expect(struct frame_names *names, const struct sample *sample)
{
    for (size_t i = 0; i < arrlenu(sample->sites); i++)
        if (is_for_perf(sample, &sample->sites[i]))
            ask(names, sample, &sample->sites[i]);
}

static struct frame native_frame(struct frame_names *names, struct native_name name, bool in_kernel)
{
    const char *file = name.file ? basename(name.file) : "[unknown]";
    enum frame_kind kind = in_kernel                                                ? FRAME_KERNEL
                           : strncmp(file, "libjvm.so", 9) == 0                     ? FRAME_JVM
                           : strncmp(file, "perf-", 5) == 0 && strstr(file, ".map") ? FRAME_JAVA
                           : strncmp(file, "jitted-", 7) == 0                       ? FRAME_JAVA
                                                                                    : FRAME_NATIVE;
    if (kind == FRAME_JAVA)
        return (struct frame){ name.symbol ? name.symbol : UNKNOWN_CODE, "", 0, kind };
    if (!name.symbol)
        arrput(names->texts, must_format(*file == '[' ? "%s" : "[%s]", file));
    return (struct frame){ name.symbol ? name.symbol : arrlast(names->texts), name.file ? name.file : "", 0,
                           kind };
}

int frame_names_prepare(struct frame_names *names, struct error *err)
{
    int rc = native_names_answer(&names->natives, err);
    for (size_t i = 0; i < hmlenu(names->natives.questions); i++)
        arrput(names->native_frames, native_frame(names, names->natives.questions[i].value,
                                                  !names->natives.questions[i].key.epoch));
    return rc;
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
    static const enum frame_kind kinds[] = { [CODE_STUB] = FRAME_JVM,
                                             [CODE_COMPILED] = FRAME_JAVA,
                                             [CODE_INTERPRETED] = FRAME_INTERPRETED,
                                             [CODE_MARKER] = FRAME_OTHER };
    if (load->kind == CODE_STUB && strcmp(load_names(load), "Interpreter") == 0)
        return FRAME_INTERPRETED;
    return load->tier == 0 ? kinds[load->kind] : load->tier < 4 ? FRAME_C1 : FRAME_C2;
}

static void add_java_frames(struct frame_names *names, const struct site *site, struct frame **frames)
{
    const struct wire_load *load = site->code->load;
    const struct load_method *methods = methods_of(names, load);
    const struct inline_scope *scopes = load_scopes(load);
    uint32_t index = inline_range_at(load_ranges(load), load->range_count, *site->address - load->start);
    struct inline_range range =
        index < load->range_count ? load_ranges(load)[index] : (struct inline_range){ 0 };
    uint32_t line = range.position;
    for (uint16_t scope = range.scope; scope; scope = scopes[scope].parent, line = 0) {
        const struct load_method *method = &methods[scopes[scope].method];
        arrput(*frames, ((struct frame){ method->name, method->file, line, FRAME_INLINED }));
    }
    arrput(*frames, ((struct frame){ methods[0].name, methods[0].file, line, kind_of(load) }));
}

void frame_names_add(struct frame_names *names, struct sample *sample)
{
    static const struct frame unknown = { UNKNOWN_CODE, "", 0, FRAME_OTHER };
    for (size_t i = 0; i < arrlenu(sample->sites); i++) {
        const struct site *site = &sample->sites[i];
        size_t question = is_for_perf(sample, site) ? ask(names, sample, site) : SIZE_MAX;
        if (site->code)
            add_java_frames(names, site, &sample->frames);
        else
            arrput(sample->frames,
                   question < arrlenu(names->native_frames) ? names->native_frames[question] : unknown);
    }
}

void frame_names_free(struct frame_names *names)
{
    for (ptrdiff_t i = 0; i < hmlen(names->methods); i++)
        arrfree(names->methods[i].value);
    hmfree(names->methods);
    free_strings(names->texts);
    arrfree(names->native_frames);
    native_names_free(&names->natives);
}
