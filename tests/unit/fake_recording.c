#include "tests/unit/fake_recording.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/shared/clock.h"
#include "attach/store/history/writer.h"
#include "attach/store/sample_file.h"
#include "attach/unwind/mirror/invented_names.h"
#include "tests/unit/support.h"

#define METHOD_SIZE 0x100

static struct perf_header header;
static struct sample_file file;
static struct history_writer history, names, timeline;
static struct invented_names invented;
static uint64_t link_register;

uint64_t fake_ms(unsigned time)
{
    return 100 * SECOND + time * MILLISECOND;
}

struct time_span fake_span(unsigned from, unsigned to)
{
    return (struct time_span){ fake_ms(from), (to - from) * MILLISECOND };
}

static uint64_t ids_of(pid_t tid)
{
    return (uint64_t)tid << 32 | FAKE_PID;
}

static void put_record(uint32_t type, const void *body, size_t size)
{
    struct perf_event_header head = { type, PERF_RECORD_MISC_USER, (uint16_t)(sizeof(head) + size) };
    perf_writer_add(&file.writer, &head, sizeof(head));
    perf_writer_add(&file.writer, body, size);
}

void fake_link_register(uint64_t value)
{
    link_register = value;
}

static void begin_with(struct perf_event_attr attr)
{
    perf_header_add_event(&header, (const char *)&attr, sizeof(attr), NULL, 0);
    file.writer = (struct perf_writer){ open("perf.data", O_WRONLY | O_CREAT, 0600), &header };
    ck_assert_int_eq(mkdir("perf.data.java", 0700), 0);
    struct history_head head = { HISTORY_MAGIC, HISTORY_VERSION, FAKE_PID, .began = fake_ms(0) };
    ck_assert_int_eq(history_writer_open(&history, creat(TEXT("perf.data.java/%d.history", FAKE_PID), 0600),
                                         &head, UINT64_MAX),
                     0);
    ck_assert_int_eq(stored_names_create(&names, creat("perf.data.java/" NAMES_FILE, 0600)), 0);
    invented_names_clear(&invented);
    invented.sink = history_sink(&history);

    struct {
        uint64_t fields[4];
        char path[8];
        uint64_t trailer[2];
    } mapping = { { ids_of(FAKE_PID), FAKE_CODE_CACHE_START, FAKE_CODE_CACHE_END - FAKE_CODE_CACHE_START },
                  "//anon" };
    put_record(PERF_RECORD_MMAP, &mapping, sizeof(mapping));
    fake_thread_name(0, FAKE_PID, "main");
}

void fake_recording_begin(void)
{
    struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(attr),
                                    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                   PERF_SAMPLE_CALLCHAIN,
                                    .sample_id_all = 1,
                                    .use_clockid = 1 };
    if (link_register) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_WEIGHT;
        attr.sample_regs_user = 1 << 30;
    }
    begin_with(attr);
}

void fake_wall_recording_begin(void)
{
    struct perf_event_attr attr = event_type_attr(EVENT_WALL, 99);
    attr.size = sizeof(attr);
    begin_with(attr);
}

void fake_wait(struct raw_sample sample)
{
    sample.event = EVENT_WALL;
    sample.pid = FAKE_PID;
    sample_file_add(&file, &sample);
}

static void put_history(uint32_t type, unsigned time, const void *payload, size_t size)
{
    struct wire_head *record = must_calloc(1, wire_record_size((uint32_t)size));
    *record = (struct wire_head){ .size = (uint32_t)size, .type = type, .time = fake_ms(time) };
    memcpy(record + 1, payload, size);
    history_write(&history, record);
    free(record);
}

void fake_method(unsigned time, uint64_t start, const char *name, const char *callee)
{
    struct {
        struct wire_load load;
        char names[64];
        struct inline_scope scopes[2];
        struct inline_range ranges[2];
        uint8_t code[METHOD_SIZE];
    } payload = { { start, METHOD_SIZE, CODE_COMPILED, 4, time == 0, 0, sizeof(payload.names), 2, 2, 2,
                    METHOD_SIZE },
                  .scopes = { { 0, 0 }, { 1, 0 } },
                  .ranges = { { 0x10, 0, 3 }, { 0x20, callee != NULL, 7 } } };
    snprintf(payload.names, sizeof(payload.names), "%s%cRoot.java%c%s%cCallee.java", name, 0, 0,
             callee ? callee : "", 0);
    for (size_t i = 0; i < METHOD_SIZE; i++)
        payload.code[i] = (uint8_t)i;
    put_history(WIRE_LOAD, time, &payload, sizeof(payload));
}

void fake_unload(unsigned time, uint64_t start)
{
    put_history(WIRE_UNLOAD, time, &start, sizeof(start));
}

void fake_replayed_stub(uint64_t start, uint32_t size, const char *name)
{
    history_write_name(&history, (struct wire_load){ start, size, CODE_STUB, .replayed = true }, fake_ms(0),
                       name);
}

uint64_t fake_marker(const char *name)
{
    return invented_address(&invented, name, CODE_MARKER);
}

uint64_t fake_class(const char *name)
{
    return invented_address(&invented, name, CODE_CLASS);
}

void fake_native(unsigned time, uint64_t start, const char *name, const char *path)
{
    stored_names_write(&names,
                       &(struct stored_name){ fake_ms(time), start, METHOD_SIZE, FAKE_PID, name, path });
}

void fake_thread_start(unsigned time, pid_t tid)
{
    uint64_t fork[] = { ids_of(FAKE_PID), (uint64_t)FAKE_PID << 32 | (uint64_t)tid, fake_ms(time),
                        ids_of(tid), fake_ms(time) };
    put_record(PERF_RECORD_FORK, fork, sizeof(fork));
}

void fake_thread_name(unsigned time, pid_t tid, const char *name)
{
    struct {
        uint64_t ids;
        char name[16];
        uint64_t trailer[2];
    } record = { ids_of(tid), "", { ids_of(tid), fake_ms(time) } };
    snprintf(record.name, sizeof(record.name), "%s", name);
    put_record(PERF_RECORD_COMM, &record, sizeof(record));
}

void fake_loss(uint64_t count)
{
    uint64_t lost[] = { 0, count, 0, 0 };
    put_record(PERF_RECORD_LOST, lost, sizeof(lost));
}

void fake_sample_of(unsigned time, pid_t tid, const uint64_t *addresses, size_t count)
{
    uint64_t sample[32] = { addresses[0], ids_of(tid), fake_ms(time), count + 1,
                            (uint64_t)PERF_CONTEXT_USER };
    memcpy(sample + 5, addresses, count * sizeof(*addresses));
    memcpy(sample + 5 + count, (uint64_t[]){ PERF_SAMPLE_REGS_ABI_64, link_register, FAKE_WEIGHT },
           3 * sizeof(*sample));
    put_record(PERF_RECORD_SAMPLE, sample, (5 + count + (link_register ? 3 : 0)) * sizeof(*sample));
}

/* Without pauses and readings, the recording is like one from before there were any. */
static struct history_writer *open_timeline(void)
{
    if (!timeline.file)
        ck_assert_int_eq(timeline_create(&timeline, creat("perf.data.java/" TIMELINE_FILE, 0600)), 0);
    return &timeline;
}

void fake_pause(struct jvm_pause pause)
{
    pause.pid = pause.pid ? pause.pid : FAKE_PID;
    timeline_write_pause(open_timeline(), &pause);
}

void fake_reading(struct gauge_reading reading)
{
    reading.pid = reading.pid ? reading.pid : FAKE_PID;
    timeline_write_reading(open_timeline(), &reading);
}

struct recording *fake_recording_open(void)
{
    static struct recording recording;
    struct error err;
    history_write_end(&history, END_FINISHED, fake_ms(99000));
    history_write_end(&names, END_FINISHED, 0);
    ck_assert_int_eq(timeline_finish(&timeline), 0);
    ck_assert(history_writer_close(&names) == 0 && history_writer_close(&history) == 0 &&
              perf_writer_finish(&file.writer) == 0 && close(file.writer.fd) == 0);
    ck_assert_msg(recording_open(&recording, "perf.data", &err) == 0, "%s", err.cause);
    return &recording;
}
