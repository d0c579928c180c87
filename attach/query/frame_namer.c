#include "attach/query/frame_namer.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"

static size_t number_of(struct frame_namer *namer, const char *text)
{
    char escaped[JAVA_NAME_MAX + 1];
    if (!namer->texts)
        sh_new_arena(namer->texts);
    ptrdiff_t number = shgeti(namer->texts, text);
    if (number < 0 && namer->is_for_printing)
        escape_name(escaped, JAVA_NAME_MAX, text, strlen(text), ESCAPE_TEXT);
    return (size_t)(number < 0 ? shputi(namer->texts, namer->is_for_printing ? escaped : text, true)
                               : number);
}

const char *frame_namer_intern(struct frame_namer *namer, const char *text)
{
    size_t number = number_of(namer, text);
    return namer->texts[number].key;
}

void frame_namer_add(struct frame_namer *namer, struct frame frame, struct frame **frames)
{
    frame.number = (uint32_t)number_of(namer, frame.name);
    frame.name = namer->texts[frame.number].key;
    if (namer->is_for_printing || !frame.file)
        frame.file = frame_namer_intern(namer, frame.file ? frame.file : "");
    arrput(*frames, frame);
}

static const struct load_method *methods_of(struct frame_namer *namer, const struct wire_load *load)
{
    struct load_method *methods = hmget(namer->methods, load);
    if (!methods) {
        methods = load_methods(load);
        hmput(namer->methods, load, methods);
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

void frame_namer_add_code(struct frame_namer *namer, const struct wire_load *load, uint64_t address,
                          struct frame **frames)
{
    const struct load_method *methods = methods_of(namer, load);
    const struct inline_scope *scopes = load_scopes(load);
    struct inline_range range = load_range_at(load, address);
    uint32_t line = load->flags & LOAD_OF_LINES ? (uint16_t)(address - load->start) : load_line(load, range);
    for (uint16_t scope = range.scope; scope; scope = scopes[scope].parent) {
        const struct load_method *method = &methods[scopes[scope].method];
        frame_namer_add(namer, (struct frame){ method->name, method->file, line, FRAME_INLINED }, frames);
        line = load_call_line(load, scope);
    }
    frame_namer_add(namer, (struct frame){ methods[0].name, methods[0].file, line, kind_of(load) }, frames);
}

void frame_namer_forget_code(struct frame_namer *namer)
{
    for (ptrdiff_t i = 0; i < hmlen(namer->methods); i++)
        arrfree(namer->methods[i].value);
    hmfree(namer->methods);
}

void frame_namer_free(struct frame_namer *namer)
{
    frame_namer_forget_code(namer);
    shfree(namer->texts);
}
