#include "attach/query/frame_namer.h"

#include "agent/shared/java_name.h"
#include "attach/base/collections.h"
#include "attach/hotspot/descriptor.h"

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
    if (namer->is_for_printing || !frame.descriptor)
        frame.descriptor = "";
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

static void add_method(struct frame_namer *namer, const struct load_method *method, uint32_t line,
                       enum frame_kind kind, struct frame **frames)
{
    struct frame frame = { method->name, method->file, line, kind };
    char *name = NULL;
    if (descriptor_is_of_method(method->descriptor))
        frame.descriptor = method->descriptor;
    if (namer->with_signatures && *method->descriptor) {
        size_t plain_size = strlen(method->name);
        append_bytes(&name, method->name, plain_size);
        descriptor_append_parameters(&name, method->descriptor);
        frame.signature_size = (uint32_t)(arrlenu(name) - plain_size);
        arrput(name, '\0');
        frame.name = name;
    }
    frame_namer_add(namer, frame, frames);
    arrfree(name);
}

void frame_namer_add_code(struct frame_namer *namer, const struct wire_load *load, uint64_t address,
                          struct frame **frames)
{
    const struct inline_scope *scopes = load_scopes(load);
    struct inline_range range = load_range_at(load, address);
    uint32_t line = load->flags & LOAD_OF_LINES ? (uint16_t)(address - load->start) : load_line(load, range);
    const struct load_method *methods = range.scope ? methods_of(namer, load) : NULL, root = load_root(load);
    for (uint16_t scope = range.scope; scope; scope = scopes[scope].parent) {
        add_method(namer, &methods[scopes[scope].method], line, FRAME_INLINED, frames);
        line = load_call_line(load, scope);
    }
    add_method(namer, &root, line, kind_of(load), frames);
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
