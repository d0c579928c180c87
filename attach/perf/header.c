#include "attach/perf/header.h"

#include "attach/base/collections.h"

bool perf_header_add_event(struct perf_header *header, const char *bytes, size_t size, const char *ids,
                           size_t ids_size)
{
    struct perf_event event = { .attr_bytes = "" };
    if (size < PERF_ATTR_SIZE_VER0)
        return false;
    memcpy(&event.attr, bytes, PERF_ATTR_SIZE_VER0);
    if (event.attr.size < PERF_ATTR_SIZE_VER0 || event.attr.size > size ||
        event.attr.size > sizeof(event.attr_bytes))
        return false;
    memcpy(event.attr_bytes, bytes, event.attr.size);
    if (!ids) {
        ids = bytes + event.attr.size;
        ids_size = size - event.attr.size;
    }
    for (size_t at = 0; at + sizeof(uint64_t) <= ids_size; at += sizeof(uint64_t)) {
        uint64_t id;
        memcpy(&id, ids + at, sizeof(id));
        arrput(event.ids, id);
        hmput(header->event_by_id, id, arrlenu(header->events));
    }
    arrput(header->events, event);
    return true;
}

void perf_header_append_feature(struct perf_header *header, uint64_t feature, const void *bytes, size_t size)
{
    if (feature < PERF_FEATURE_COUNT)
        append_bytes(&header->features[feature], bytes, size);
}

bool perf_header_absorb(struct perf_header *header, const struct perf_event_header *record)
{
    const char *body = (const char *)(record + 1);
    size_t size = record->size - sizeof(*record);
    if (record->type == PERF_RECORD_ATTR)
        perf_header_add_event(header, body, size, NULL, 0);
    else if (record->type == PERF_RECORD_FEATURE && size >= sizeof(uint64_t))
        perf_header_append_feature(header, *(const uint64_t *)body, body + sizeof(uint64_t),
                                   size - sizeof(uint64_t));
    else if (record->type == PERF_RECORD_TRACING_DATA && size >= sizeof(uint32_t))
        perf_header_append_feature(header, PERF_FEATURE_TRACING_DATA, body + size, *(const uint32_t *)body);
    else
        return false;
    return true;
}

void perf_event_drop_stack_copy(struct perf_event *event)
{
    if (!(event->attr.sample_type & PERF_SAMPLE_STACK_USER))
        return;
    event->attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    event->attr.sample_regs_user = event->attr.sample_stack_user = 0;
    event->attr.exclude_callchain_user = 0;
}

void perf_header_free(struct perf_header *header)
{
    for (size_t i = 0; i < arrlenu(header->events); i++)
        arrfree(header->events[i].ids);
    arrfree(header->events);
    hmfree(header->event_by_id);
    for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
        arrfree(header->features[i]);
}
