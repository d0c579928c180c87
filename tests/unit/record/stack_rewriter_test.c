#include <fcntl.h>
#include <unistd.h>

#include "attach/perf/reader.h"
#include "attach/record/stack_rewriter.h"
#include "tests/unit/support.h"

#define HEAD(type, words)                                                                                    \
    ((uint64_t)(type) | (uint64_t)PERF_RECORD_MISC_KERNEL << 32 | (uint64_t)(words)*8 << 48)
/* The rewriter walks this machine's stacks, and each machine numbers its registers in its own way. */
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
    struct stack_rewriter *rewriter = stack_rewriter_create(&reader.header);
    stack_rewriter_begin_file(rewriter, open("perf.data", O_WRONLY | O_CREAT, 0600));
    for (const struct perf_event_header *record; (record = perf_reader_next(&reader));)
        stack_rewriter_take(rewriter, record, reader.record_size);
    uint64_t precise = rewriter->precise;
    ck_assert_int_eq(stack_rewriter_end_file(rewriter), 0);
    stack_rewriter_free(rewriter);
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
                   unknown[] = { HEAD(4242, 2), 0x1122 };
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
