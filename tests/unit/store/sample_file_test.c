#include <fcntl.h>
#include <unistd.h>

#include "attach/perf/reader.h"
#include "attach/record/stack_walker.h"
#include "attach/store/sample_file.h"
#include "tests/unit/support.h"

#define HEAD(type, words)                                                                                    \
    ((uint64_t)(type) | (uint64_t)PERF_RECORD_MISC_KERNEL << 32 | (uint64_t)(words)*8 << 48)
/* The walker walks this machine's stacks, and each machine numbers its registers in its own way. */
#ifdef __aarch64__
#define PC_ALONE ((uint64_t)1 << 32)
#else
#define PC_ALONE (1 << 8)
#endif

/* From what `perf record -o -` would write, to perf.data. Returns the number of precise samples. */
static uint64_t rewrite(const char *stream, size_t size)
{
    struct perf_reader reader;
    struct error err;
    write_file("stream", stream, size);
    ck_assert_int_eq(perf_reader_open(&reader, open("stream", O_RDONLY), "stream", &err), 0);
    struct stack_walker *walker = stack_walker_create();
    static struct sample_file file;
    file.header = &reader.header;
    sample_file_begin(&file, open("perf.data", O_WRONLY | O_CREAT, 0600));
    for (struct kernel_sample kernel = { 0 }; (kernel.record = perf_reader_next(&reader));) {
        struct raw_sample sample = { .kernel = &kernel };
        if (perf_parse_sample(&reader.header, kernel.record, &kernel.fields)) {
            stack_walker_take(walker, NULL, &sample);
            sample_file_add(&file, &sample);
        } else {
            sample_file_add_record(&file, kernel.record, reader.record_size);
        }
    }
    uint64_t precise = walker->precise;
    ck_assert_int_eq(sample_file_end(&file), 0);
    stack_walker_free(walker);
    perf_reader_close(&reader);
    return precise;
}

static char *stream_of(const struct perf_event_attr *attr)
{
    char *stream = NULL;
    append_bytes(&stream, PERF_MAGIC "\x10\0\0\0\0\0\0", 16);
    append_bytes(&stream, &(uint64_t){ HEAD(PERF_RECORD_ATTR, 1 + sizeof(*attr) / 8) }, 8);
    append_bytes(&stream, attr, sizeof(*attr));
    return stream;
}

TEST(a_sample_loses_its_copy_and_keeps_all_else)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
        .sample_regs_user = PC_ALONE,
    };
    const uint64_t kernel = (uint64_t)PERF_CONTEXT_KERNEL, user = (uint64_t)PERF_CONTEXT_USER,
                   unknown[] = { HEAD(120, 2), 0x1122 };
    /* The ip, a group of one, the chain, raw data, the registers, the stack, and the weight. */
    const uint64_t before[] = {
        HEAD(PERF_RECORD_SAMPLE, 16), 0xf0, 1, 5, 6, 2, kernel, 0xf0, 12, 77, 2, 0x400, 8, 99, 8, 31
    };
    const uint64_t after[] = {
        HEAD(PERF_RECORD_SAMPLE, 13), 0xf0, 1, 5, 6, 4, kernel, 0xf0, user, 0x400, 12, 77, 31
    };
    char *stream = stream_of(&attr);
    append_bytes(&stream, "P\0\0\0\0\0\x14\0\x03\0\0\0\0\0\0\0host",
                 20); /* a feature, which leaves the rest unaligned */
    append_bytes(&stream, unknown, sizeof(unknown));
    append_bytes(&stream, before, sizeof(before));
    rewrite(stream, arrlenu(stream));
    arrfree(stream);

    struct perf_reader reader;
    struct error err;
    ck_assert_int_eq(perf_reader_open(&reader, open("perf.data", O_RDONLY), "perf.data", &err), 0);
    ck_assert_mem_eq(reader.header.features[3], "host", 4);
    ck_assert_uint_eq(
        reader.header.events[0].attr.sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER), 0);
    const void *record = perf_reader_next(&reader);
    ck_assert_mem_eq(record, unknown, sizeof(unknown));
    record = perf_reader_next(&reader);
    ck_assert_mem_eq(record, after, sizeof(after));
    ck_assert(!perf_reader_next(&reader) && !reader.cut);
    perf_reader_close(&reader);
}

TEST(a_precise_sample_is_not_walked)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .sample_type =
            PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .precise_ip = 2,
        .sample_regs_user = PC_ALONE,
    };
    const uint64_t in_user = (uint64_t)(PERF_RECORD_MISC_USER ^ PERF_RECORD_MISC_KERNEL) << 32;
    /* The registers are from a later instruction than the ip. */
    const uint64_t before[] = { HEAD(PERF_RECORD_SAMPLE, 8) ^ in_user, 0x3f0, 0, 2, 0x400, 8, 99, 8 };
    const uint64_t after[] = { HEAD(PERF_RECORD_SAMPLE, 5) ^ in_user, 0x3f0, 2, (uint64_t)PERF_CONTEXT_USER,
                               0x3f0 };
    char *stream = stream_of(&attr);
    append_bytes(&stream, before, sizeof(before));
    ck_assert_uint_eq(rewrite(stream, arrlenu(stream)), 1);
    arrfree(stream);

    struct perf_reader reader;
    struct error err;
    ck_assert_int_eq(perf_reader_open(&reader, open("perf.data", O_RDONLY), "perf.data", &err), 0);
    const void *record = perf_reader_next(&reader);
    ck_assert_mem_eq(record, after, sizeof(after));
    perf_reader_close(&reader);
}

TEST(each_of_several_events_reads_back_as_its_own_with_its_state_and_its_thread)
{
    static struct sample_file file;
    struct stored_event *events = NULL;
    arrput(events, ((struct stored_event){ EVENT_ALLOC, 4096 }));
    arrput(events, ((struct stored_event){ EVENT_WALL, 99 }));
    sample_file_describe(&file, events, NULL);
    sample_file_begin(&file, open("perf.data", O_WRONLY | O_CREAT, 0600));
    const uint64_t chain[] = { (uint64_t)PERF_CONTEXT_USER, 0x10, 0x20 };
    const struct raw_sample samples[] = {
        { EVENT_WALL, 7, 50, .thread = { 8 }, STATE_LOCK, 3, chain, 3 },
        { EVENT_ALLOC, 7, 60, .thread = { 9 }, STATE_RUNNING, 4096, chain, 2 },
    };
    sample_file_name_thread(&file, 7, 8, "worker", 40);
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        sample_file_add(&file, &samples[i]);
    ck_assert_int_eq(sample_file_end(&file), 0);
    sample_file_free(&file);
    arrfree(events);

    struct perf_reader reader;
    struct error err;
    pid_t tid;
    ck_assert_int_eq(perf_reader_open(&reader, open("perf.data", O_RDONLY), "perf.data", &err), 0);
    ck_assert_int_eq(event_type_of(&reader.header.events[0].attr), EVENT_ALLOC);
    const struct perf_event_header *record = perf_reader_next(&reader);
    ck_assert_str_eq(perf_parse_thread_name(record, &tid), "worker");
    ck_assert_uint_eq(perf_record_time(&reader.header, record), 40);
    for (const struct raw_sample *wanted = samples; wanted < samples + COUNT_OF(samples); wanted++) {
        struct perf_sample found;
        ck_assert(perf_parse_sample(&reader.header, perf_reader_next(&reader), &found));
        ck_assert_int_eq(event_type_of(found.attr), wanted->event);
        ck_assert(found.pid == 7 && found.tid == wanted->thread.id && found.time == wanted->time &&
                  *found.ip == 0x10);
        ck_assert(found.address == wanted->state && found.period == wanted->weight &&
                  found.chain_size == wanted->chain_size);
    }
    perf_reader_close(&reader);
}
