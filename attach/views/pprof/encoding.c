#include "attach/views/pprof/encoding.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/shared/clock.h"
#include "attach/base/collections.h"
#include "attach/base/error.h"

/* The numbers of the fields, by message. */
enum {
    SAMPLE_TYPE = 1,
    SAMPLE,
    MAPPING,
    LOCATION,
    FUNCTION,
    STRING,
    START = 9,
    DURATION,
    PERIOD_TYPE,
    PERIOD,
    COMMENT
};
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

/* Parca wants the functions and the locations to be numbered 1, 2, 3 in the order of the file. So each gets
 * its number when it is written, which is when a sample first uses it. */
struct encoder {
    const struct pprof_tables *tables;
    gzFile file; /* NULL if only the size is wanted */
    char *pending;
    size_t size;
    int error;
    struct {
        char *key;
        bool value;
    } * strings;
    uint32_t *function_numbers, *location_numbers; /* by id; 0 until it is written */
    uint32_t function_count, location_count;
};

static void put_varint(char **out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        arrput(*out, (char)(value | 0x80));
    arrput(*out, (char)value);
}

static void put_number(char **out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3);
    put_varint(out, value);
}

static void put_bytes(char **out, unsigned field, const char *bytes, size_t size)
{
    put_varint(out, field << 3 | 2);
    put_varint(out, size);
    append_bytes(out, bytes, size);
}

/* Frees message. */
static void put_message(char **out, unsigned field, char *message)
{
    put_bytes(out, field, message, arrlenu(message));
    arrfree(message);
}

/* A type and its unit, a label's key and text, or a function and a line: each has the fields 1 and 2. */
static void put_pair(char **out, unsigned field, uint64_t first, uint64_t second)
{
    char *pair = NULL;
    put_number(&pair, 1, first);
    put_number(&pair, 2, second);
    put_message(out, field, pair);
}

static uint64_t string_of(struct encoder *encoder, const char *text)
{
    ptrdiff_t index = shgeti(encoder->strings, text);
    if (index < 0) {
        index = shputi(encoder->strings, text, true);
        put_bytes(&encoder->pending, STRING, text, strlen(text));
    }
    return (uint64_t)index;
}

/* out may be what is pending, to which a new string is added first. */
static void put_texts(struct encoder *encoder, char **out, unsigned field, const char *first,
                      const char *second)
{
    uint64_t first_string = string_of(encoder, first);
    put_pair(out, field, first_string, string_of(encoder, second));
}

/* Without a system name, pprof does not try to demangle or shorten the name. */
static uint64_t function_of(struct encoder *encoder, uint64_t id)
{
    uint32_t *number = &encoder->function_numbers[id];
    if (!*number) {
        const struct pprof_function_key *key = &encoder->tables->functions[id - 1].key;
        char *function = NULL;
        *number = ++encoder->function_count;
        put_number(&function, FUNCTION_ID, *number);
        put_number(&function, FUNCTION_NAME, string_of(encoder, key->name));
        put_number(&function, FUNCTION_FILE, string_of(encoder, key->file));
        put_message(&encoder->pending, FUNCTION, function);
    }
    return *number;
}

/* Its lines are the frames of one site, innermost first, as pprof has inlining too. */
static uint64_t location_of(struct encoder *encoder, uint64_t id)
{
    const struct pprof_sequence *lines = encoder->tables->locations;
    uint32_t *number = &encoder->location_numbers[id];
    if (!*number) {
        char *location = NULL;
        *number = ++encoder->location_count;
        put_number(&location, LOCATION_ID, *number);
        put_number(&location, LOCATION_MAPPING, 1);
        for (; id; id = lines[id - 1].key.before)
            put_pair(&location, LOCATION_LINE, function_of(encoder, lines[id - 1].key.item >> 32),
                     (uint32_t)lines[id - 1].key.item);
        put_message(&encoder->pending, LOCATION, location);
    }
    return *number;
}

static void put_head(struct encoder *encoder, const struct pprof_file *file)
{
    const struct pprof_tables *tables = encoder->tables;
    char **out = &encoder->pending, *mapping = NULL;
    string_of(encoder, "");
    if (tables->unit == UNIT_SAMPLES)
        put_texts(encoder, out, SAMPLE_TYPE, "samples", "count");
    put_texts(encoder, out, SAMPLE_TYPE, tables->value_type.type, tables->value_type.unit);
    put_texts(encoder, out, PERIOD_TYPE, tables->period_type.type, tables->period_type.unit);
    put_number(out, PERIOD, tables->period);
    if (tables->start)
        put_number(out, START, tables->start);
    put_number(out, DURATION, tables->duration);
    for (size_t i = 0; i < arrlenu(tables->comments); i++)
        put_number(out, COMMENT, string_of(encoder, tables->comments[i]));
    if (file->comment)
        put_number(out, COMMENT, string_of(encoder, file->comment));

    /* The mapping says that all is named already. */
    put_number(&mapping, MAPPING_ID, 1);
    put_number(&mapping, MAPPING_FILE, string_of(encoder, file->program ? file->program : tables->program));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(&mapping, field, true);
    put_message(out, MAPPING, mapping);
}

static void put_label(struct encoder *encoder, char **sample, const char *key, const char *value)
{
    if (value && *value)
        put_texts(encoder, sample, SAMPLE_LABEL, key, value);
}

static void put_sample(struct encoder *encoder, const struct pprof_sample *sum)
{
    static const char *const waits[STATE_COUNT] = {
        [STATE_CPU_QUEUE] = "cpu",        [STATE_LOCK] = "lock", [STATE_OTHER_WAIT] = "other",
        [STATE_NETWORK] = "network",      [STATE_DISK] = "disk", [STATE_PAUSE] = "pause",
        [STATE_THROTTLED] = "quota",      [STATE_IDLE] = "idle", [STATE_PINNED] = "pinned",
        [STATE_CARRIER_QUEUE] = "carrier"
    };
    const struct pprof_tables *tables = encoder->tables;
    char *sample = NULL, *locations = NULL, *values = NULL;
    for (uint64_t id = sum->key.chain; id; id = tables->chains[id - 1].key.before)
        put_varint(&locations, location_of(encoder, tables->chains[id - 1].key.item));
    put_message(&sample, SAMPLE_LOCATIONS, locations);
    put_varint(&values, tables->unit == UNIT_MILLISECONDS ? sum->weight * MILLISECOND : sum->weight);
    if (tables->unit == UNIT_SAMPLES)
        put_varint(&values, sum->time);
    put_message(&sample, SAMPLE_VALUES, values);
    put_label(encoder, &sample, "thread", sum->key.thread);
    put_label(encoder, &sample, "pid", TEXT("%" PRId64, sum->key.process.pid));
    put_label(encoder, &sample, "process", sum->key.process.main);
    put_label(encoder, &sample, "container", sum->key.process.container);
    if (tables->has_states) {
        put_label(encoder, &sample, "state", sum->key.state == STATE_RUNNING ? "running" : "waiting");
        put_label(encoder, &sample, "wait", waits[sum->key.state]);
    }
    put_message(&encoder->pending, SAMPLE, sample);
}

static void flush(struct encoder *encoder)
{
    size_t size = arrlenu(encoder->pending);
    if (encoder->file && gzfwrite(encoder->pending, size, 1, encoder->file) != 1)
        encoder->error = errno ? -errno : -EIO;
    encoder->size += size;
    arrclear(encoder->pending);
}

static void encode(struct encoder *encoder, const struct pprof_file *file)
{
    encoder->function_numbers = must_calloc(hmlenu(encoder->tables->functions) + 1, sizeof(uint32_t));
    encoder->location_numbers = must_calloc(hmlenu(encoder->tables->locations) + 1, sizeof(uint32_t));
    sh_new_arena(encoder->strings);
    put_head(encoder, file);
    flush(encoder);
    for (size_t i = 0; !encoder->error && i < hmlenu(file->samples); i++) {
        put_sample(encoder, &file->samples[i]);
        flush(encoder);
    }
    arrfree(encoder->pending);
    shfree(encoder->strings);
    free(encoder->function_numbers);
    free(encoder->location_numbers);
}

int pprof_encode(const struct pprof_tables *tables, const struct pprof_file *file, int fd)
{
    struct encoder encoder = { tables, gzdopen(dup(fd), "wb") };
    if (!encoder.file)
        return -errno;
    encode(&encoder, file);
    return gzclose(encoder.file) == Z_OK || encoder.error ? encoder.error : -errno;
}

size_t pprof_encoded_size(const struct pprof_tables *tables, const struct pprof_file *file)
{
    struct encoder encoder = { tables };
    encode(&encoder, file);
    return encoder.size;
}
