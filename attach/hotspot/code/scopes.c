#include "attach/hotspot/code/scopes.h"

#include <errno.h>

#include "agent/shared/inline_evidence.h"
#include "attach/base/collections.h"
#include "attach/hotspot/code/compressed.h"

#define PART_SIZE_MAX ((uint64_t)16 << 20)
#define RECORD_SIZE_MAX 64

/* So that damage cannot cost more than a large method does. */
#define FRAMES_MAX ((size_t)1 << 22)

struct part {
    uint8_t *bytes;
    size_t size;
};

struct scope_frame {
    uint64_t method;
    int bci;
    size_t rest; /* where its further numbers begin */
};

struct debug_data {
    const struct code_layout *layout;
    uint64_t root;
    struct part records, scopes, methods;
    size_t record_count;
};

static struct part read_part(const struct code_reader *reader, uint64_t start, uint64_t end)
{
    if (end <= start || end - start > PART_SIZE_MAX)
        return (struct part){ 0 };
    struct part part = { must_realloc(NULL, end - start), end - start };
    if (!jvm_read(reader->memory, start, part.bytes, part.size))
        part.size = 0;
    return part;
}

static uint64_t field_of(const struct code_reader *reader, const struct blob *blob, int64_t offset,
                         size_t size)
{
    return jvm_read_number(reader->memory, blob->start, offset, size);
}

/* In the blob, the table of methods comes first, then the scopes, then the records. */
static void read_from_blob(const struct code_reader *reader, const struct blob *blob, struct debug_data *data)
{
    const struct code_layout *layout = &reader->layout;
    uint64_t methods = blob->start + field_of(reader, blob, layout->methods_offset, 4),
             scopes = layout->scopes_pointer != VM_MISSING
                          ? field_of(reader, blob, layout->scopes_pointer, 8)
                          : blob->start + field_of(reader, blob, layout->scopes_offset, 4),
             records = blob->start + field_of(reader, blob, layout->records_offset, 4),
             end = blob->start + field_of(reader, blob, layout->records_end_offset, 4);
    if (methods > scopes || scopes > records || records > end || end > blob->end)
        return;
    data->methods = read_part(reader, methods, scopes);
    data->scopes = read_part(reader, scopes, records);
    data->records = read_part(reader, records, end);
}

/* Apart from it, the records come before the scopes. JDK 23 and 24 still have the methods in the blob's data.
 */
static void read_from_beside(const struct code_reader *reader, const struct blob *blob,
                             struct debug_data *data)
{
    const struct code_layout *layout = &reader->layout;
    uint64_t fixed = field_of(reader, blob, layout->fixed_data_pointer, 8),
             scopes = fixed + field_of(reader, blob, layout->scopes_offset, 4);
    data->records = read_part(reader, fixed + field_of(reader, blob, layout->records_offset, 4), scopes);
    data->scopes = read_part(reader, scopes, fixed + field_of(reader, blob, layout->fixed_data_size, 4));
    if (layout->changing_data_pointer == VM_MISSING) {
        data->methods =
            read_part(reader, blob->code_end + field_of(reader, blob, layout->methods_offset, 2), blob->end);
        return;
    }
    uint64_t changing = field_of(reader, blob, layout->changing_data_pointer, 8);
    data->methods = read_part(reader, changing + field_of(reader, blob, layout->relocations_size, 4),
                              changing + field_of(reader, blob, layout->changing_data_size, 4));
}

static struct debug_data read_debug_data(const struct code_reader *reader, const struct blob *blob)
{
    const struct code_layout *layout = &reader->layout;
    struct debug_data data = { layout, blob->method };
    if (blob->role == BLOB_NATIVE_METHOD || layout->record_size > RECORD_SIZE_MAX ||
        layout->record_pc + 4 > layout->record_size || layout->record_scope + 4 > layout->record_size)
        return data;
    (layout->fixed_data_pointer == VM_MISSING ? read_from_blob : read_from_beside)(reader, blob, &data);
    data.record_count = data.records.size / (size_t)layout->record_size;
    return data;
}

static void free_debug_data(struct debug_data *data)
{
    free(data->records.bytes);
    free(data->scopes.bytes);
    free(data->methods.bytes);
}

static int32_t record_field(const struct debug_data *data, size_t index, int64_t offset)
{
    int32_t value;
    memcpy(&value, data->records.bytes + index * (size_t)data->layout->record_size + offset, sizeof(value));
    return value;
}

/* A scope is its caller's offset, its method's number from 1, and its bytecode index from -1. Returns the
 * depth, or 0 unless the chain ends in the blob's own method. */
static size_t follow_scopes(const struct debug_data *data, uint32_t offset, struct scope_frame *out)
{
    if (!data->scopes.bytes)
        return 0;
    size_t depth = 0;
    for (; offset != 0 && depth < INLINE_DEPTH_MAX; depth++) {
        struct compressed in = { data->scopes.bytes, data->scopes.size, offset,
                                 data->layout->avoids_zero_bytes };
        offset = compressed_number(&in);
        size_t number = compressed_number(&in);
        out[depth].bci = (int)(compressed_number(&in) - 1);
        out[depth].rest = in.at;
        if (in.has_failed || number == 0 || number > data->methods.size / sizeof(uint64_t))
            return 0;
        memcpy(&out[depth].method, data->methods.bytes + (number - 1) * sizeof(uint64_t), sizeof(uint64_t));
    }
    return offset == 0 && depth > 0 && out[depth - 1].method == data->root ? depth : 0;
}

struct decoded_record {
    int32_t pc;
    size_t first, depth; /* among all frames */
};

static int decode_records(const struct debug_data *data, struct decoded_record **records, uint64_t **frames,
                          int32_t **bcis)
{
    struct scope_frame chain[INLINE_DEPTH_MAX];
    for (size_t i = 0; i < data->record_count; i++) {
        uint32_t scope = (uint32_t)record_field(data, i, data->layout->record_scope);
        if (scope == 0)
            continue;
        size_t depth = follow_scopes(data, scope, chain);
        if (depth == 0 || arrlenu(*frames) > FRAMES_MAX)
            return -EPROTO;
        arrput(*records, ((struct decoded_record){ record_field(data, i, data->layout->record_pc),
                                                   arrlenu(*frames), depth }));
        for (size_t level = 0; level < depth; level++) {
            arrput(*frames, chain[level].method);
            arrput(*bcis, chain[level].bci);
        }
    }
    return 0;
}

int scopes_read_records(struct code_reader *reader, const struct blob *blob, struct inlining *tree)
{
    struct debug_data data = read_debug_data(reader, blob);
    struct decoded_record *records = NULL;
    uint64_t *frames = NULL;
    int32_t *bcis = NULL;
    int decoded = decode_records(&data, &records, &frames, &bcis);
    int rc = inlining_init(tree, blob->method, (uint32_t)(blob->code_end - blob->code), arrlenu(records),
                           arrlenu(frames));
    rc = decoded < 0 ? decoded : rc;
    for (size_t i = 0; rc == 0 && i < arrlenu(records); i++) {
        struct decoded_record record = records[i];
        rc = inlining_add(tree, record.pc, frames + record.first, (int)record.depth, bcis + record.first);
    }
    arrfree(bcis);
    arrfree(records);
    arrfree(frames);
    free_debug_data(&data);
    return rc;
}

int scopes_weigh(struct code_reader *reader, const struct blob *blob, struct inlining *tree)
{
    if (tree->code_size == 0 || tree->code_size > PART_SIZE_MAX)
        return -EPROTO;
    /* In one piece, past the cache of pages: nothing else needs these bytes. */
    uint8_t *bytes = must_realloc(NULL, tree->code_size);
    struct machine_code code = { bytes, blob->code, tree->code_size, reader->layout.instruction_set };
    int rc =
        jvm_read(reader->live, code.address, bytes, code.size) ? inline_evidence_apply(tree, &code) : -EPROTO;
    free(bytes);
    return rc;
}

/* The scope goes on with the offsets of its variables, its expressions and its monitors. A monitor is the
 * place of its lock, its object, and whether the compiler has done away with the locking. An object that was
 * never allocated has a longer description, which ends the search. */
static bool holds_monitor(const struct debug_data *data, const struct scope_frame *scope)
{
    enum { IN_LOCATION = 0, CONSTANT_OBJECT = 2, DESCRIBED_BEFORE = 6 };
    struct compressed in = { data->scopes.bytes, data->scopes.size, scope->rest,
                             data->layout->avoids_zero_bytes };
    compressed_number(&in);
    compressed_number(&in);
    in.at = compressed_number(&in);
    for (uint32_t left = in.at ? compressed_number(&in) : 0; left > 0 && !in.has_failed; left--) {
        compressed_number(&in);
        uint32_t kind = compressed_number(&in);
        if (kind != IN_LOCATION && kind != CONSTANT_OBJECT && kind != DESCRIBED_BEFORE)
            return false;
        compressed_number(&in);
        if (compressed_byte(&in) == 0)
            return !in.has_failed;
    }
    return false;
}

uint64_t scopes_find_locker(struct code_reader *reader, const struct blob *blob, uint64_t pc)
{
    struct debug_data data = read_debug_data(reader, blob);
    struct scope_frame chain[INLINE_DEPTH_MAX];
    size_t depth = 0;
    uint64_t locker = 0;
    for (size_t i = 0; i < data.record_count && !depth; i++)
        if (record_field(&data, i, data.layout->record_pc) == (int64_t)(pc - blob->code))
            depth = follow_scopes(&data, (uint32_t)record_field(&data, i, data.layout->record_scope), chain);
    for (size_t level = 0; level < depth && !locker; level++)
        locker = holds_monitor(&data, &chain[level]) ? chain[level].method : 0;
    free_debug_data(&data);
    return locker;
}
