/* Describes code as history records. Each record carries its own names and lines, looked up in the event, so
 * the history depends neither on the table's memory cap nor on lines from before a class was redefined. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/wire.h"

struct code_event {
    uint64_t start;
    uint32_t size;
    uint64_t time;
    int64_t stream; /* the one that asked for this replay, or EVERY_STREAM for live code */
};

void load_record_stub(const struct code_event *event, const char *name, size_t name_size);

/* tree may be NULL. Its bytecode indexes are turned into lines. */
void load_record_method(const struct code_event *event, uint64_t method_id, struct inlining *tree);
