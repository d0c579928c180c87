#include "agent/events.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/load_records.h"
#include "agent/shared/adapter_name.h"
#include "agent/shared/clock.h"
#include "agent/streams.h"
#include "agent/table.h"
#include "agent/vm.h"

/* Replayed events differ from live ones only in their thread. Thread-local storage would tie the library to
 * glibc's loader. The other two are read by that thread alone. */
static atomic_uintptr_t replaying_thread;
static uint64_t replay_number;
static int64_t replay_stream;

static bool is_replay(void)
{
    return replaying_thread == (uintptr_t)pthread_self();
}

/* Returns false if no history wants this event. */
static bool begin_event(struct code_event *event, uint64_t start, uint32_t size)
{
    if (streams_count() == 0 || (is_replay() && !replay_stream))
        return false;
    *event = (struct code_event){ start, size, clock_now(), is_replay() ? replay_stream : EVERY_STREAM };
    return true;
}

void events_method_loaded(uint64_t method_id, uint64_t start, uint32_t size, const void *compile_info)
{
    struct code_event event;
    struct inlining tree;
    bool is_recorded = begin_event(&event, start, size), readable;
    if (!table_add_plain_method(method_id, start, size)) {
        readable = vm_read_inlining(compile_info, method_id, start, size, false, &tree) == 0;
        table_add_method(method_id, start, size, readable ? &tree : NULL);
        inlining_free(&tree);
    }
    if (is_recorded) { /* a map has no lines, and so no use for the scopes that tell calls apart */
        readable = vm_read_inlining(compile_info, method_id, start, size, true, &tree) == 0;
        load_record_method(&event, method_id, readable ? &tree : NULL);
        inlining_free(&tree);
    }
}

void events_method_unloaded(uint64_t start)
{
    if (streams_count() > 0)
        streams_put(EVERY_STREAM, WIRE_UNLOAD, clock_now(), &start, sizeof(start), NULL, 0);
}

void events_stub_generated(const char *name, uint64_t start, uint32_t size)
{
    char escaped[NAME_PART_MAX + 1], room[ADAPTER_NAME_SIZE];
    name = usual_stub_name(name, room);
    size_t name_size = escape_name(escaped, NAME_PART_MAX, name, strlen(name), ESCAPE_FRAME);
    table_add_stub(escaped, name_size, start, size, is_replay() ? replay_number : 0);
    struct code_event event;
    if (begin_event(&event, start, size))
        load_record_stub(&event, escaped, name_size);
}

int events_replay(int64_t stream)
{
    replay_number++;
    replay_stream = stream;
    replaying_thread = (uintptr_t)pthread_self();
    int rc = vm_replay();
    replaying_thread = 0;
    return rc;
}
