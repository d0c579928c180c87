/* The decoders of a JVM's code. An input is the whole memory of a small JVM. */
#include "attach/hotspot/code/code_table.h"
#include "attach/hotspot/code/load_draft.h"
#include "tests/fuzz/support.h"
#include "tests/unit/fake_code.h"

struct input {
    struct code_memory memory;
    uint8_t is_recent, has_dispatch_stubs;
};

static void check_draft(char *draft)
{
    const struct wire_head *record = (const struct wire_head *)draft;
    const struct wire_load *load = draft ? load_of(record) : NULL;
    require(!draft || (load && arrlenu(draft) == wire_record_size(record->size)));
    struct load_method *methods = load ? load_methods(load) : NULL;
    for (size_t i = 0; i < arrlenu(methods); i++)
        require(is_printable(methods[i].name, strlen(methods[i].name)) &&
                is_printable(methods[i].file, strlen(methods[i].file)));
    arrfree(methods);
    arrfree(draft);
}

static void read_each_blob(struct code_reader *reader)
{
    struct code_cursor cursor = { 0 };
    for (struct blob blob; code_cache_next(&reader->cache, reader->pages, &cursor, &blob);) {
        struct blob_piece piece;
        for (uint64_t at = blob.code; !blob.is_method && at < blob.code_end; at = piece.end) {
            stubs_piece_at(reader, &blob, at, &piece);
            require(piece.end > at && piece.end <= blob.code_end);
            check_draft(load_draft_stub(reader, &piece, true));
        }
        if (blob.is_method)
            check_draft(load_draft_method(reader, &blob, true));
    }
}

/* The caller frees the map. */
static char *read_input(const struct input *input)
{
    static const struct style style = {
        .unfold = UNFOLD_ALL, .java_names = true, .signature = true, .source_position = true
    };
    static struct fake_code fake;
    fake.memory = input->memory;
    struct code_reader *reader = fake_code_open(&fake, input->is_recent & 1);
    if (input->has_dispatch_stubs & 1)
        reader->layout.dispatch_stub_table = IN_CODE(stub_list);
    struct symtab tab;
    symtab_init(&tab, SIZE_MAX);
    code_table_fill(reader, &style, &tab);
    char *map = checked_map(&tab, &style);
    symtab_clear(&tab);
    read_each_blob(reader);
    code_reader_free(reader);
    return map;
}

void make_seeds(void)
{
    for (uint8_t i = 0; i < 4; i++) {
        struct input input = { .is_recent = i % 2, i / 2 };
        fake_code_fill(&input.memory, input.is_recent);
        if (input.has_dispatch_stubs) {
            strcpy(input.memory.stubs_kind, "vtable chunks");
            input.memory.stub_list = STUBS_CODE;
        }
        char *map = read_input(&input);
        require(strstr(map, "->shop.Cart.price") &&
                strstr(map, input.has_dispatch_stubs ? "itable stub" : "call_stub"));
        free(map);
        add_seed(&input, sizeof(input));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = { 0 };
    memcpy(&input, data, size < sizeof(input) ? size : sizeof(input));
    free(read_input(&input));
    return 0;
}
