/* perf's records: read as a file, and put in order and rewritten as a recording is. */
#include <unistd.h>

#include "attach/events/kernel/record_queue.h"
#include "attach/perf/reader.h"
#include "attach/record/stack_walker.h"
#include "attach/store/sample_file.h"
#include "tests/fuzz/support.h"

#define PID_AND_TID ((uint64_t)7 << 32 | 7)
#define BASIC_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define STACK_FIELDS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
#define BP_SP_AND_IP 0x1c0

static void put_record(char **stream, uint32_t type, const void *body, size_t size)
{
    struct perf_event_header head = { type, PERF_RECORD_MISC_USER, (uint16_t)(sizeof(head) + size) };
    append_bytes(stream, &head, sizeof(head));
    append_bytes(stream, body, size);
}

#define put_words(stream, type, ...)                                                                         \
    put_record(stream, type, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static void put_event(char **stream, uint64_t id, uint64_t fields)
{
    struct {
        struct perf_event_attr attr;
        uint64_t id;
    } event = { { .size = sizeof(event.attr),
                  .sample_type = fields,
                  .read_format = PERF_FORMAT_GROUP,
                  .sample_id_all = 1,
                  .sample_regs_user = BP_SP_AND_IP },
                id };
    put_record(stream, PERF_RECORD_ATTR, &event, sizeof(event));
}

static void put_mapping(char **stream, uint64_t start, uint64_t size, const char *path)
{
    struct {
        uint64_t fields[8];
        char path[8];
        uint64_t trailer[3];
    } mapping = { { PID_AND_TID, start, size }, "", { PID_AND_TID, 1, 1 } };
    snprintf(mapping.path, sizeof(mapping.path), "%s", path);
    put_record(stream, PERF_RECORD_MMAP2, &mapping, sizeof(mapping));
}

static struct sample_file output;

static void take_record(void *context, const struct perf_event_header *record, size_t size)
{
    struct stack_walker *walker = context;
    struct kernel_sample kernel = { record };
    if (record->size % 8 == 0 && perf_parse_sample(output.header, record, &kernel.fields)) {
        struct raw_sample sample = { .time = kernel.fields.time,
                                     .pid = kernel.fields.pid,
                                     .kernel = &kernel };
        stack_walker_take(walker, NULL, &sample);
        sample_file_add(&output, &sample);
    } else {
        native_code_note(&walker->native, record);
        sample_file_add_record(&output, record, size);
    }
}

/* Returns the descriptor of the new file. */
static int rewrite(const void *stream, size_t size, bool compresses)
{
    struct perf_reader reader;
    struct error err;
    int file = memory_file("", 0);
    require(perf_reader_open(&reader, memory_file(stream, size), "stream", &err) == 0);
    struct stack_walker *walker = stack_walker_create();
    output.header = &reader.header;
    sample_file_begin(&output, dup(file));
    output.writer.compresses = compresses;
    struct record_queue queue = { &reader.header, take_record, walker };
    for (const struct perf_event_header *record; (record = perf_reader_next(&reader));)
        if (record->type == PERF_RECORD_FINISHED_ROUND) /* the queue would keep it to itself */
            take_record(walker, record, reader.record_size);
        else
            record_queue_add(&queue, record, reader.record_size);
    record_queue_pass_until(&queue, UINT64_MAX);
    record_queue_free(&queue);
    require(sample_file_end(&output) == 0);
    stack_walker_free(walker);
    perf_reader_close(&reader);
    return file;
}

void make_seeds(void)
{
    char *stream = NULL, file[4096];
    append_bytes(&stream, PERF_MAGIC "\x10\0\0\0\0\0\0", 16);
    put_event(&stream, 1, BASIC_FIELDS | STACK_FIELDS);
    put_event(&stream, 2, BASIC_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK);
    put_words(&stream, PERF_RECORD_FEATURE, PERF_FEATURE_CPU_COUNT, 2);
    put_words(&stream, PERF_RECORD_TRACING_DATA, 8);
    append_bytes(&stream, "trailing", 8);
    put_mapping(&stream, 0x1000000, 0x1000000, "/lib.so");
    put_mapping(&stream, 0x2000000, 0x2000, "[vdso]");
    put_mapping(&stream, 0x3000000, 0x1000, "//anon");
    put_words(&stream, PERF_RECORD_COMM, PID_AND_TID, 'a', PID_AND_TID, 1, 1);
    put_words(&stream, PERF_RECORD_FORK, PID_AND_TID + 1, PID_AND_TID + 1, 1, PID_AND_TID, 1, 1);
    put_words(&stream, PERF_RECORD_SAMPLE, 1, 0x1080000, PID_AND_TID, 2, /* chain */ 1,
              0x1234, /* registers */
              PERF_SAMPLE_REGS_ABI_64, 0x9008, 0x9000, 0x1080000, /* stack */ 32, 0x2000900, 0x9018,
              0x1090000, 0, 32);
    put_words(&stream, PERF_RECORD_SAMPLE, 2, 0x3000000, PID_AND_TID, 3, /* counters */ 1, 5, /* raw */ 4,
              /* branches */ 1, 2, 3, 4);
    put_words(&stream, PERF_RECORD_EXIT, PID_AND_TID, PID_AND_TID, 4, PID_AND_TID, 4, 1);
    add_seed(stream, arrlenu(stream));

    for (int compresses = 0; compresses <= 1; compresses++) {
        int fd = rewrite(stream, arrlenu(stream), compresses);
        ssize_t size = pread(fd, file, sizeof(file), 0);
        require(size > 0);
        add_seed(file, (size_t)size);
        close(fd);
    }
    arrfree(stream);
    add_file_seeds("tests/recordings/*/perf.data");
}

static void check_sample(const struct perf_event_header *record, const struct perf_sample *sample)
{
    for (struct perf_stack stack = perf_stack_of(sample); perf_stack_next(&stack);)
        require(lies_within(stack.address, sizeof(*stack.address), record, record->size));
    require(lies_within(sample->user_part,
                        (size_t)(sample->user_part_end - sample->user_part) * sizeof(uint64_t), record,
                        record->size));
    require(sample->stack_size == 0 || lies_within(sample->stack, sample->stack_size, record, record->size));
}

static void check_mapping(const struct perf_event_header *record, struct perf_mapping mapping)
{
    static uint64_t room[PERF_RECORD_SIZE_MAX / 8];
    struct perf_event_header *altered = (struct perf_event_header *)room;
    struct perf_mapping again;
    require(lies_within(mapping.path, strlen(mapping.path) + 1, record, record->size));
    mapping.path = "/another/path";
    if (perf_alter_mapping(record, &mapping, altered))
        require(perf_parse_mapping(altered, &again) && strcmp(again.path, mapping.path) == 0 &&
                again.end == mapping.end);
}

/* Works on a copy, since the reader's buffer has room to spare behind the record. */
static void check_record(struct perf_header *header, const struct perf_event_header *original)
{
    struct perf_event_header *record = (struct perf_event_header *)copy_bytes(original, original->size);
    struct perf_sample sample;
    struct perf_mapping mapping;
    pid_t tid;
    if (perf_parse_sample(header, record, &sample))
        check_sample(record, &sample);
    if (perf_parse_mapping(record, &mapping))
        check_mapping(record, mapping);
    const char *name = perf_parse_thread_name(record, &tid);
    require(!name || lies_within(name, strlen(name) + 1, record, record->size));
    perf_record_time(header, record);
    free(record);
}

/* Without the one kind that the writer leaves out. */
static size_t count_records(struct perf_reader *reader)
{
    size_t count = 0;
    for (const struct perf_event_header *record; (record = perf_reader_next(reader));) {
        count += record->type != PERF_RECORD_FINISHED_INIT;
        require(reader->unpacker ||
                lies_within(record, reader->record_size, reader->in.bytes, reader->in.end));
        check_record(&reader->header, record);
    }
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_reader reader;
    struct error err;
    size_t count = 0;
    if (perf_reader_open(&reader, memory_file(data, size), "input", &err) == 0) {
        count = count_records(&reader);
        perf_reader_rewind(&reader);
        require(count_records(&reader) == count);
    }
    bool is_stream = reader.is_stream;
    perf_reader_close(&reader);
    if (!is_stream)
        return 0;

    /* However the stream ends, the file is whole, and no record is lost. */
    if (perf_reader_open(&reader, rewrite(data, size, false), "output", &err) == 0 && count > 0)
        require(count_records(&reader) >= count && !reader.cut);
    perf_reader_close(&reader);
    return 0;
}
