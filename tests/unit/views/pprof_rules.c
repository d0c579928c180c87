#include "tests/unit/views/pprof_rules.h"

#include <jansson.h>
#include <zlib.h>

#include "attach/base/error.h"
#include "tests/unit/support.h"

/* Check notes each assertion that passes, which is too slow for a large file. */
#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0 : ck_abort_msg("a pprof file breaks the rule %s", #condition))

enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, PERIOD_TYPE = 11, COMMENT = 13 };

/* A number has no bytes. */
struct field {
    const char *bytes, *end;
    uint64_t number, value;
};

static uint64_t take_varint(struct field *from)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        REQUIRE(from->bytes < from->end && shift < 64);
        value |= (uint64_t)(*from->bytes & 0x7f) << shift;
        if (!(*from->bytes++ & 0x80))
            return value;
    }
}

/* An stb array of the fields of message that have this number. */
static struct field *fields_of(struct field message, uint64_t number)
{
    struct field *found = NULL;
    while (message.bytes < message.end) {
        uint64_t tag = take_varint(&message);
        struct field field = { .number = tag >> 3, .value = take_varint(&message) };
        REQUIRE(tag % 8 == 0 || (tag % 8 == 2 && field.value <= (uint64_t)(message.end - message.bytes)));
        if (tag % 8 == 2) {
            field.bytes = message.bytes;
            field.end = message.bytes += field.value;
        }
        if (field.number == number)
            arrput(found, field);
    }
    return found;
}

static struct field field_of(struct field message, uint64_t number)
{
    struct field *all = fields_of(message, number), last = all ? arrlast(all) : (struct field){ 0 };
    arrfree(all);
    return last;
}

static const char *string_at(const struct read_pprof *pprof, uint64_t index)
{
    REQUIRE(index < arrlenu(pprof->strings));
    return pprof->strings[index];
}

static const char *string_in(const struct read_pprof *pprof, struct field message, uint64_t number)
{
    return string_at(pprof, field_of(message, number).value);
}

/* The first is empty, and all are UTF-8. */
static void read_strings(struct read_pprof *pprof, struct field profile)
{
    struct field *strings = fields_of(profile, STRING);
    REQUIRE(arrlen(strings) > 0 && strings[0].value == 0);
    for (size_t i = 0; i < arrlenu(strings); i++) {
        json_t *utf8 = json_stringn(strings[i].bytes, strings[i].value);
        REQUIRE(utf8);
        json_decref(utf8);
        arrput(pprof->strings, must_strndup(strings[i].bytes, strings[i].value));
    }
    arrfree(strings);
}

/* A type has no dash. A query names it and its unit between colons, so they have none of those either. */
static char *read_type(const struct read_pprof *pprof, struct field type)
{
    const char *name = string_in(pprof, type, 1), *unit = string_in(pprof, type, 2);
    REQUIRE(*name && !strpbrk(name, "-:") && *unit && !strchr(unit, ':'));
    return must_format("%s/%s", name, unit);
}

/* Mappings, locations and functions are each numbered by their place in the file, from 1. */
static struct field *numbered(struct field profile, uint64_t number)
{
    struct field *all = fields_of(profile, number);
    for (size_t i = 0; i < arrlenu(all); i++)
        REQUIRE(field_of(all[i], 1).value == i + 1);
    return all;
}

static void add_word(char **text, const char *separator, const char *word)
{
    if (arrlen(*text) > 0)
        append_bytes(text, separator, strlen(separator));
    append_bytes(text, word, strlen(word));
}

/* Frees text, an stb array. */
static char *finish(char *text)
{
    arrput(text, '\0');
    char *copy = must_format("%s", text);
    arrfree(text);
    return copy;
}

/* The frames of each location, as folded. All that they refer to exists. */
static char **read_locations(const struct read_pprof *pprof, struct field profile)
{
    struct field *mappings = numbered(profile, MAPPING), *functions = numbered(profile, FUNCTION),
                 *locations = numbered(profile, LOCATION);
    char **texts = NULL;
    for (size_t i = 0; i < arrlenu(mappings); i++)
        REQUIRE(string_in(pprof, mappings[i], 5) && string_in(pprof, mappings[i], 6));
    for (size_t i = 0; i < arrlenu(functions); i++)
        REQUIRE(string_in(pprof, functions[i], 3) && string_in(pprof, functions[i], 4));
    for (size_t i = 0; i < arrlenu(locations); i++) {
        struct field *lines = fields_of(locations[i], 4);
        char *text = NULL;
        REQUIRE(field_of(locations[i], 2).value <= arrlenu(mappings));
        for (size_t line = arrlenu(lines); line-- > 0;) {
            uint64_t function = field_of(lines[line], 1).value;
            REQUIRE(function >= 1 && function <= arrlenu(functions));
            add_word(&text, ";", string_in(pprof, functions[function - 1], 2));
        }
        arrput(texts, finish(text));
        arrfree(lines);
    }
    arrfree(mappings);
    arrfree(functions);
    arrfree(locations);
    return texts;
}

/* They become those of a series, which has at most 30 with the server's own, and no name twice. */
static char *read_labels(const struct read_pprof *pprof, struct field sample)
{
    struct field *labels = fields_of(sample, 3);
    char *text = NULL;
    REQUIRE(arrlen(labels) <= 20);
    for (size_t i = 0; i < arrlenu(labels); i++) {
        const char *key = string_in(pprof, labels[i], 1), *value = string_in(pprof, labels[i], 2);
        REQUIRE(*key && !key[strspn(key, "abcdefghijklmnopqrstuvwxyz_")] && strlen(value) <= 2048);
        for (size_t earlier = 0; earlier < i; earlier++)
            REQUIRE(strcmp(key, string_in(pprof, labels[earlier], 1)) != 0);
        add_word(&text, ",", TEXT("%s=%s", key, value));
    }
    arrfree(labels);
    return finish(text);
}

/* It has one value for each type, and only locations that exist. */
static struct read_sample read_sample(const struct read_pprof *pprof, struct field sample, char **locations)
{
    uint64_t *ids = NULL, *values = NULL;
    char *stack = NULL;
    for (struct field packed = field_of(sample, 1); packed.bytes < packed.end;)
        arrput(ids, take_varint(&packed));
    for (struct field packed = field_of(sample, 2); packed.bytes < packed.end;)
        arrput(values, take_varint(&packed));
    REQUIRE(values && arrlen(values) == arrlen(pprof->types));
    for (size_t i = arrlenu(ids); i-- > 0;) {
        REQUIRE(ids[i] >= 1 && ids[i] <= arrlenu(locations));
        add_word(&stack, ";", locations[ids[i] - 1]);
    }
    struct read_sample result = { finish(stack), read_labels(pprof, sample), values[0] };
    arrfree(ids);
    arrfree(values);
    return result;
}

static char *unpack(const char *path)
{
    char *bytes = NULL, piece[1 << 14];
    gzFile file = gzopen(path, "rb");
    REQUIRE(file && !gzdirect(file));
    for (int size; (size = gzread(file, piece, sizeof(piece))) > 0;)
        append_bytes(&bytes, piece, (size_t)size);
    REQUIRE(gzclose(file) == Z_OK && bytes);
    return bytes;
}

struct read_pprof pprof_read_valid(const char *path)
{
    char *bytes = unpack(path);
    struct read_pprof pprof = { .size = arrlenu(bytes) };
    const struct field profile = { bytes, bytes + pprof.size };
    read_strings(&pprof, profile);
    struct field *types = fields_of(profile, SAMPLE_TYPE), *samples = fields_of(profile, SAMPLE);
    REQUIRE(arrlen(types) > 0);
    for (size_t i = 0; i < arrlenu(types); i++)
        arrput(pprof.types, read_type(&pprof, types[i]));
    free(read_type(&pprof, field_of(profile, PERIOD_TYPE)));
    REQUIRE(string_in(&pprof, profile, COMMENT));
    char **locations = read_locations(&pprof, profile);
    for (size_t i = 0; i < arrlenu(samples); i++) {
        struct read_sample sample = read_sample(&pprof, samples[i], locations);
        arrput(pprof.samples, sample);
        pprof.total += sample.value;
    }
    free_strings(locations);
    arrfree(types);
    arrfree(samples);
    arrfree(bytes);
    return pprof;
}

void pprof_assert_within_limits(const struct read_pprof *pprof)
{
    ck_assert_uint_le(arrlenu(pprof->samples), 16000);
    ck_assert_uint_le(pprof->size, (2 << 20) - (16 << 10)); /* the burst, which also counts the labels */
}

void read_pprof_free(struct read_pprof *pprof)
{
    for (size_t i = 0; i < arrlenu(pprof->samples); i++) {
        free(pprof->samples[i].stack);
        free(pprof->samples[i].labels);
    }
    arrfree(pprof->samples);
    free_strings(pprof->strings);
    free_strings(pprof->types);
}
