#include "agent/load_records.h"

#include <stdlib.h>
#include <string.h>

#include "agent/shared/java_name.h"
#include "agent/streams.h"
#include "agent/vm.h"

#define METHOD_ENTRY_MAX (JAVA_NAME_MAX + 2 * NAME_PART_MAX + 3)

struct record {
    char *bytes;
    size_t size, capacity;
};

struct line_table {
    struct vm_line *lines;
    int count;
};

static char *reserve(struct record *record, size_t size)
{
    if (size > record->capacity - record->size) {
        size_t capacity = 2 * record->size + size;
        char *bytes = realloc(record->bytes, capacity);
        if (!bytes)
            return NULL;
        record->bytes = bytes;
        record->capacity = capacity;
    }
    return record->bytes + record->size;
}

static bool append(struct record *record, const void *bytes, size_t size)
{
    char *at = reserve(record, size);
    if (at && size > 0)
        record->size = (size_t)((char *)mempcpy(at, bytes, size) - record->bytes);
    return at != NULL;
}

static bool end_names(struct record *record, struct wire_load *load)
{
    bool whole = append(record, "\0\0\0", -record->size & 3);
    load->names_size = (uint32_t)(record->size - sizeof(*load));
    return whole;
}

static void send_load(const struct code_event *event, struct record *record, struct wire_load *load,
                      bool whole)
{
    load->start = event->start;
    load->size = event->size;
    load->replayed = event->stream != EVERY_STREAM;
    /* Safe to read even for a blob that was freed: HotSpot never unmaps its code cache. */
    load->code_size = streams_want_code() ? event->size : 0;
    if (whole)
        memcpy(record->bytes, load, sizeof(*load));
    streams_put(event->stream, WIRE_LOAD, event->time, whole ? record->bytes : NULL, record->size,
                (const void *)(uintptr_t)event->start, load->code_size);
    free(record->bytes);
}

void load_record_stub(const struct code_event *event, const char *name, size_t name_size)
{
    struct record record = { 0 };
    struct wire_load load = { .kind = CODE_STUB, .method_count = 1 };
    bool whole = append(&record, &load, sizeof(load)) && append(&record, name, name_size) &&
                 append(&record, "\0", 2) && end_names(&record, &load);
    send_load(event, &record, &load, whole);
}

static bool append_method(struct record *record, uint64_t method_id)
{
    char *at = reserve(record, METHOD_ENTRY_MAX);
    if (!at)
        return false;
    struct method_text text;
    if (vm_describe_method(method_id, true, &text) == 0)
        at += java_method_name(at, text.class_signature, strlen(text.class_signature), text.name,
                               strlen(text.name));
    else
        at = stpcpy(at, UNKNOWN_METHOD);
    const char *file = text.source_file ? text.source_file : "",
               *descriptor = text.signature ? text.signature : "";
    at++;
    at += escape_name(at, NAME_PART_MAX, file, strlen(file), ESCAPE_FRAME) + 1;
    at += escape_name(at, NAME_PART_MAX, descriptor, strlen(descriptor), ESCAPE_SIGNATURE) + 1;
    record->size = (size_t)(at - record->bytes);
    vm_free_method(&text);
    return true;
}

static uint16_t line_at(void *tables, uint16_t method, uint16_t bci)
{
    const struct line_table *table = (const struct line_table *)tables + method;
    return vm_line_at(table->lines, table->count, bci);
}

static bool turn_into_lines(struct inlining *tree)
{
    struct line_table *tables = tree->method_count ? calloc(tree->method_count, sizeof(*tables)) : NULL;
    if (!tables)
        return false;
    for (uint32_t i = 0; i < tree->method_count; i++)
        tables[i].count = vm_line_table(tree->methods[i], &tables[i].lines);

    inlining_turn_into_lines(tree, line_at, tables);
    for (uint32_t i = 0; i < tree->method_count; i++)
        vm_free(tables[i].lines);
    free(tables);
    return true;
}

void load_record_method(const struct code_event *event, uint64_t method_id, struct inlining *tree)
{
    struct record record = { 0 };
    struct wire_load load = { .kind = CODE_COMPILED,
                              .flags = LOAD_HAS_DESCRIPTORS,
                              .method_count = tree ? (uint16_t)tree->method_count : 1 };
    bool whole = append(&record, &load, sizeof(load));
    for (uint32_t i = 0; whole && i < load.method_count; i++)
        whole = append_method(&record, tree ? tree->methods[i] : method_id);
    whole = whole && end_names(&record, &load);
    if (tree) {
        whole = whole && turn_into_lines(tree) &&
                append(&record, tree->scopes, tree->scope_count * sizeof(*tree->scopes)) &&
                append(&record, tree->ranges, tree->range_count * sizeof(*tree->ranges)) &&
                append(&record, tree->calls, tree->scope_count * sizeof(*tree->calls)) &&
                append(&record, "\0", -record.size & 3);
        load.flags |= LOAD_HAS_CALL_LINES | LOAD_MARKS_DOUBT;
        load.scope_count = (uint16_t)tree->scope_count;
        load.range_count = tree->range_count;
    }
    send_load(event, &record, &load, whole);
}
