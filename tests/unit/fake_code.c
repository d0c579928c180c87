#include "tests/unit/fake_code.h"

#include "tests/unit/fake_jvm.h"

#define IN_BLOB(member) (offsetof(struct code_block, member) - offsetof(struct code_block, header))
#define IN_CODE_HEADER(member) offsetof(struct code_header, member)
#define IN_CONSTANTS(member) offsetof(struct fake_constants, member)

static const struct vm_layout vm = {
    .heap_address = IN_CODE(heap_pointer),
    .heap_segment_map = 24,
    .heap_segment_bits = 32,
    .space_high = 8,
    .space_committed = 16,
    .block_used = offsetof(struct code_block, used),
    .block_size = offsetof(struct code_block, header),
    .blob_name = IN_CODE_HEADER(name),
    .blob_size = IN_CODE_HEADER(size),
    .blob_frame_words = IN_CODE_HEADER(zero),
    .blob_data = IN_CODE_HEADER(data_offset),
    .blob_code_pointer = VM_MISSING,
    .blob_code_offset = IN_CODE_HEADER(code_offset),
    .method = IN_CODE_HEADER(method),
    .compile_id = IN_CODE_HEADER(compile_id),
    .tier = IN_CODE_HEADER(tier),
    .const_pool = IN_CONSTANTS(pool),
    .const_words = IN_CONSTANTS(words),
    .const_name_index = IN_CONSTANTS(name_index),
    .pool_length = 8,
    .pool_size = 24,
    .symbol_body = 2,
    .collected_heap_address = IN_CODE(collected_heap),
};

static struct code_layout layout_of(bool is_recent)
{
    return (struct code_layout){
        .records_offset = IN_CODE_HEADER(records_offset),
        .records_end_offset = IN_CODE_HEADER(records_end_offset),
        .scopes_offset = IN_CODE_HEADER(scopes_offset),
        .scopes_pointer = VM_MISSING,
        .methods_offset = IN_CODE_HEADER(methods_offset),
        .fixed_data_pointer = is_recent ? (int64_t)IN_CODE_HEADER(fixed_data) : VM_MISSING,
        .fixed_data_size = IN_CODE_HEADER(records_end_offset),
        .changing_data_pointer = IN_CODE_HEADER(changing_data),
        .changing_data_size = IN_CODE_HEADER(changing_size),
        .relocations_size = IN_CODE_HEADER(relocations_size),
        .record_size = sizeof(struct fake_record),
        .record_scope = offsetof(struct fake_record, scope),
        .avoids_zero_bytes = is_recent,
        .const_size = IN_CONSTANTS(bytecode),
        .const_flags = IN_CONSTANTS(flags),
        .const_code_size = IN_CONSTANTS(code_size),
        .const_signature_index = IN_CONSTANTS(signature_index),
        .pool_source_index = 16,
        .stub_list = IN_CODE(stub_list),
        .cleaning_cycles = IN_CODE(cleaning_cycles),
    };
}

static void fill_method_block(struct code_block *block, bool is_recent)
{
    /* The caller's offset, the method's number, and the bytecode index + 1: total at 0, total at 5, and price
     * at 2, called from the second. */
    static const uint8_t scopes[] = { 0xff, 0, 1, 1, 0, 1, 6, 4, 2, 3 };
    uint64_t start = IN_CODE(blocks[METHOD_BLOCK].header);
    memset(block->code, 0x90, sizeof(block->code)); /* x86-64's nop, so that no record is at a safepoint */
    block->header.name = IN_CODE(method_kind);
    block->header.method = block->methods[0] = IN_CODE(methods[TOTAL]);
    block->methods[1] = IN_CODE(methods[PRICE]);
    block->header.compile_id = 1;
    block->header.tier = 4;
    block->header.fixed_data = block->header.changing_data = start;
    block->header.methods_offset = block->header.relocations_size = IN_BLOB(methods);
    block->header.changing_size = IN_BLOB(scopes);
    block->header.scopes_offset = is_recent ? IN_BLOB(scopes_beside) : IN_BLOB(scopes);
    block->header.records_offset = IN_BLOB(records);
    block->header.records_end_offset = is_recent ? IN_BLOB(unused) : IN_BLOB(scopes_beside);
    for (size_t i = 0; i < sizeof(scopes); i++)
        block->scopes[i] = block->scopes_beside[i] = (uint8_t)(scopes[i] + is_recent);
    memcpy(block->records, (struct fake_record[]){ { -1, 0 }, { 15, 1 }, { 31, 7 }, { 47, 4 } },
           sizeof(block->records));
}

void fake_code_fill(struct code_memory *memory, bool is_recent)
{
    enum { WORDS = sizeof(struct fake_constants) / 8 };
    *memory = (struct code_memory){
        .heap_pointer = IN_CODE(heap),
        .collected_heap = IN_CODE(collections),
        .stub_list = IN_CODE(stub),
        .heap = { IN_CODE(blocks), sizeof(*memory), sizeof(*memory), IN_CODE(segment_map),
                  CODE_SEGMENT_BITS },
        .methods = { IN_CODE(constants[TOTAL]), IN_CODE(constants[PRICE]) },
        .class_name = IN_CODE(symbols[0]),
        /* total has line 3, and from bytecode 4 on line 5. price has line 100, which takes a long step. */
        .constants = { { IN_CODE(pool), WORDS, 1, 3, 8, 1, .lines = { 3, 4 << 3 | 2 } },
                       { IN_CODE(pool), WORDS, 2, 3, 8, 1,
                         .lines = { 0xff, is_recent, 200 + is_recent, is_recent } } },
        .pool = { IN_CODE(class_name),
                  5,
                  4,
                  { 0, IN_CODE(symbols[1]), IN_CODE(symbols[2]), IN_CODE(symbols[3]), IN_CODE(symbols[4]) } },
        .symbols = { { 9, "shop/Cart" }, { 5, "total" }, { 5, "price" }, { 3, "()J" }, { 9, "Cart.java" } },
        .stub = { .name = IN_CODE(stub_name), .start = STUBS_CODE + 16, .end = STUBS_CODE + 32 },
        .method_kind = "nmethod",
        .stubs_kind = "StubRoutines",
        .stub_name = "call_stub",
        .segment_map = { 0, 1, 0, 1 },
    };
    for (size_t i = 0; i < CODE_BLOCK_COUNT; i++)
        memory->blocks[i] = (struct code_block){
            2, true, { IN_CODE(stubs_kind), .size = IN_BLOB(unused), IN_BLOB(code), IN_BLOB(methods) }
        };
    fill_method_block(&memory->blocks[METHOD_BLOCK], is_recent);
}

static bool read_memory(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    struct fake_code *fake = (struct fake_code *)((const char *)port - offsetof(struct fake_code, port));
    if (fake->before_read)
        fake->before_read(fake);
    return !fake->has_ended && fake_memory_read(&fake->memory, sizeof(fake->memory), address, out, size);
}

struct code_reader *fake_code_open(struct fake_code *fake, bool is_recent)
{
    struct code_layout layout = layout_of(is_recent);
    fake->port.read = read_memory;
    struct code_reader *reader = code_reader_create(&fake->port, &vm, &layout);
    reader->unload_count = IN_CODE(unloaded_classes);
    return reader;
}
