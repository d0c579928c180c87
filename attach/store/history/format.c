#include "attach/store/history/format.h"

#include <errno.h>
#include <zlib.h>

#include "attach/base/collections.h"

/* The largest code cache that HotSpot allows. */
#define CODE_SIZE_MAX ((uint32_t)2 << 30)

uint32_t history_checksum(const struct wire_head *record)
{
    return (uint32_t)crc32(0, (const Bytef *)&record->size,
                           (uInt)(sizeof(*record) - sizeof(record->checksum) + record->size));
}

int history_read_head(struct history_head *head, const char *magic, uint32_t first_version, uint32_t version,
                      const char *bytes, size_t size, const char *name, struct error *err)
{
    if (size < sizeof(*head) || memcmp(bytes, magic, sizeof(head->magic)) != 0)
        return fail(err, -EINVAL, TEXT("%s is not part of a recording, or its start is damaged", name),
                    "copy it again, or remove it to do without its names");
    memcpy(head, bytes, sizeof(*head));
    if (head->version < first_version || head->version > version)
        return fail(err, -ENOTSUP,
                    TEXT("%s has format version %u, and this perf-java reads up to version %u", name,
                         head->version, version),
                    "use a newer one");
    return 0;
}

const struct wire_head *history_next_record(const char *bytes, size_t size, size_t *at)
{
    const struct wire_head *record = (const struct wire_head *)(bytes + *at);
    if (size - *at < sizeof(*record) || wire_record_size(record->size) > size - *at ||
        record->checksum != history_checksum(record))
        return NULL;
    *at += wire_record_size(record->size);
    return record;
}

static bool has_all_names(const struct wire_load *load)
{
    const char *at = load_names(load), *end = at + load->names_size;
    for (unsigned i = 0; i < 2U * load->method_count; i++, at++)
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

struct load_method *load_methods(const struct wire_load *load)
{
    struct load_method *methods = NULL;
    const char *at = load_names(load);
    for (unsigned i = 0; i < load->method_count; i++) {
        struct load_method method = { at, at + strlen(at) + 1 };
        arrput(methods, method);
        at = method.file + strlen(method.file) + 1;
    }
    return methods;
}
