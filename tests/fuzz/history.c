/* A recording's history of code. */
#include "attach/store/history/history.h"

#include "agent/shared/clock.h"
#include "attach/store/history/packing.h"
#include "attach/store/history/writer.h"
#include "tests/fuzz/support.h"

#define CODES_PROBED 16

void make_seeds(void)
{
    struct {
        struct wire_head head;
        struct wire_load load;
        char names[24];
        struct inline_scope scopes[2];
        struct inline_range ranges[2];
        char code[8];
    } inlined = { { .size = sizeof(inlined) - sizeof(inlined.head), .type = WIRE_LOAD, .time = 2 * SECOND },
                  { 0x1000, 0x100, CODE_COMPILED, 4, .names_size = 24, 2, 2, 2, 8 },
                  "A.a\0A.java\0B.b\0B.java",
                  { { 0, 0 }, { 1, 0 } },
                  { { 0x10, 1, 7 }, { 0x20, 0, 8 } } };
    struct {
        struct wire_head head;
        uint64_t start;
    } unload = { { .size = sizeof(unload.start), .type = WIRE_UNLOAD, .time = 3 * SECOND }, 0x1000 };
    require(load_of(&inlined.head));

    char *bytes;
    size_t size;
    struct history_writer writer = { open_memstream(&bytes, &size), .limit = UINT64_MAX };
    fwrite(&(struct history_head){ HISTORY_MAGIC, HISTORY_VERSION, .began = SECOND },
           sizeof(struct history_head), 1, writer.file);
    history_write_name(&writer, (struct wire_load){ 0x100010, 0x10, CODE_STUB, .replayed = true }, SECOND,
                       "stub");
    history_write_name(&writer, (struct wire_load){ 0x100000, 0x10000, CODE_STUB, .replayed = true }, SECOND,
                       "blob");
    history_write(&writer, &inlined.head);
    history_write(&writer, &unload.head);
    history_write_name(&writer, (struct wire_load){ 0x1080, 0x100, CODE_COMPILED }, 3 * SECOND + 1, "C.c");
    history_write_name(&writer, (struct wire_load){ INVENTED_START, 16, CODE_INTERPRETED }, 4 * SECOND,
                       "D.d");
    history_write_tick(&writer, 5 * SECOND);
    history_write_end(&writer, END_JVM_EXIT, 6 * SECOND);
    history_writer_close(&writer);
    add_seed(bytes, size);
    char *packed = NULL;
    require(history_pack(bytes, size, &packed));
    add_seed(packed, arrlenu(packed));
    arrfree(packed);
    free(bytes);
    add_file_seeds("tests/recordings/*/*.java/*.history");
}

static void unpack(char **bytes, size_t *size)
{
    size_t plain_size = history_unpacked_size(*bytes, *size);
    char *plain = plain_size ? must_calloc(1, plain_size) : NULL;
    if (!plain || !history_unpack(*bytes, plain)) {
        free(plain);
        return;
    }
    free(*bytes);
    *bytes = plain;
    *size = plain_size;
    mend_checksums(plain, plain_size);
}

static void check_load(const struct history *history, const struct wire_load *load)
{
    require(lies_within(load_code(load), load->code_size, history->bytes, history->whole_size));
    struct load_method *methods = load_methods(load);
    require(methods && arrlenu(methods) == load->method_count);
    for (size_t i = 0; i < arrlenu(methods); i++)
        require(
            lies_within(methods[i].file, strlen(methods[i].file) + 1, load_names(load), load->names_size) &&
            (!*methods[i].descriptor || lies_within(methods[i].descriptor, strlen(methods[i].descriptor) + 1,
                                                    load_names(load), load->names_size)));
    arrfree(methods);

    const struct inline_range *ranges = load_ranges(load);
    for (uint32_t i = 0; i < load->range_count; i++) {
        require(inline_range_at(ranges, load->range_count, ranges[i].end - 1) == i);
        for (unsigned scope = ranges[i].scope; scope > 0; scope = load_scopes(load)[scope].parent)
            require(load_scopes(load)[scope].method < load->method_count &&
                    load_scopes(load)[scope].parent < scope);
    }
}

static void check_finding(struct history *history, const struct code *code)
{
    uint64_t start = code->load->start, end = start + code->load->size;
    const uint64_t addresses[] = { start - 1, start, end - 1, end }, times[] = {
        0, code->earliest, code->loaded - 1, code->loaded, code->unloaded, code->unloaded + 1
    };
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        for (size_t j = 0; j < COUNT_OF(times); j++) {
            const struct code *found = history_find(history, addresses[i], times[j]);
            require(!found ||
                    (addresses[i] - found->load->start < found->load->size && times[j] <= found->unloaded));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *bytes = copy_bytes(data, size);
    mend_checksums(bytes, size);
    unpack(&bytes, &size);
    struct history history;
    struct error err;
    if (history_parse(&history, bytes, size, "input", &err) == 0) {
        require(history.whole_size <= size && history.end <= END_CUT);
        require(history.ended < history.head.began || history_covers(&history, history.ended));
        for (size_t i = 0; i < arrlenu(history.codes); i++) {
            const struct code *code = &history.codes[i];
            require(code->earliest <= code->loaded && code->loaded <= code->unloaded);
            require(i == 0 || code[-1].loaded <= code->loaded);
            check_load(&history, code->load);
            if (i < CODES_PROBED)
                check_finding(&history, code);
        }
    }
    history_free(&history);
    free(bytes);
    return 0;
}
