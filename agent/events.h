/* Passes the JVM's code events on to the table and to the history. They arrive on several threads at once. */
#pragma once

#include <stdint.h>

void events_method_loaded(uint64_t method_id, uint64_t start, uint32_t size, const void *compile_info);
void events_method_unloaded(uint64_t start);
void events_stub_generated(const char *name, uint64_t start, uint32_t size);

/* Has the JVM announce the code that exists, to the table and, unless it is 0, to that one stream.
 * One replay at a time. */
int events_replay(int64_t stream);
