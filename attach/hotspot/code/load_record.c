#include "attach/hotspot/code/load_record.h"

#include "attach/base/collections.h"

/* The largest code cache that HotSpot allows. */
#define CODE_SIZE_MAX ((uint32_t)2 << 30)

static bool has_all_names(const struct wire_load *load)
{
    const char *at = load_names(load), *end = at + load->names_size;
    unsigned texts_each = load->flags & LOAD_HAS_DESCRIPTORS ? 3 : 2;
    for (unsigned i = 0; i < texts_each * load->method_count; i++, at++)
        if (!(at = memchr(at, '\0', (size_t)(end - at))))
            return false;
    return load->method_count > 0;
}

static bool has_sound_tree(const struct wire_load *load)
{
    const struct inline_scope *scopes = load_scopes(load);
    const struct inline_range *ranges = load_ranges(load);
    for (unsigned i = 0; i < load->scope_count; i++)
        if (scopes[i].method >= load->method_count || (i > 0 && scopes[i].parent >= i))
            return false;
    for (uint32_t i = 0; i < load->range_count; i++)
        if (ranges[i].scope >= load->scope_count || ranges[i].end <= (i ? ranges[i - 1].end : 0) ||
            ranges[i].end > load->size)
            return false;
    return true;
}

struct wire_load *load_of(const struct wire_head *record)
{
    struct wire_load *load = (struct wire_load *)(record + 1);
    if (record->type != WIRE_LOAD || record->size < sizeof(*load))
        return NULL;
    uint64_t size =
        sizeof(*load) + (uint64_t)load->names_size + load->scope_count * sizeof(struct inline_scope) +
        load->range_count * sizeof(struct inline_range) + wire_call_lines_size(load) + load->code_size;
    bool valid = size == record->size && load->names_size % 4 == 0 && load->size > 0 &&
                 load->size <= CODE_SIZE_MAX && load->start < ALIAS_START && load->code_size <= load->size &&
                 load->kind < CODE_KIND_COUNT && has_all_names(load) && has_sound_tree(load);
    return valid ? load : NULL;
}

static const char *take_text(const char **at)
{
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

static struct load_method take_method(const struct wire_load *load, const char **at)
{
    struct load_method method = { take_text(at) };
    method.file = take_text(at);
    method.descriptor = load->flags & LOAD_HAS_DESCRIPTORS ? take_text(at) : "";
    return method;
}

struct load_method load_root(const struct wire_load *load)
{
    const char *at = load_names(load);
    return take_method(load, &at);
}

struct load_method *load_methods(const struct wire_load *load)
{
    struct load_method *methods = NULL;
    const char *at = load_names(load);
    for (unsigned i = 0; i < load->method_count; i++)
        arrput(methods, take_method(load, &at));
    return methods;
}
