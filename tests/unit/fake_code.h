/* A small code cache behind attach/hotspot/jvm_memory.h, with all that names it: Cart.total, compiled with
 * Cart.price inlined, and a blob of stubs. */
#pragma once

#include "attach/hotspot/code/code_reader.h"

#define CODE_SEGMENT_BITS 7

enum { TOTAL, PRICE, FAKE_METHOD_COUNT };
enum { METHOD_BLOCK, STUBS_BLOCK, CODE_BLOCK_COUNT };

struct fake_constants {
    uint64_t pool;
    uint32_t words;
    uint16_t name_index, signature_index, code_size;
    uint8_t flags;
    _Alignas(8) uint8_t bytecode[8];
    uint8_t lines[8];
};

struct fake_record {
    int32_t pc, scope;
};

struct code_header {
    uint64_t name, method, fixed_data, changing_data;
    uint32_t size, code_offset, data_offset, compile_id, tier, zero;
    uint32_t methods_offset, scopes_offset, records_offset, records_end_offset, changing_size,
        relocations_size;
};

struct code_block {
    uint32_t length, used;
    struct code_header header;
    char code[64];
    uint64_t methods[FAKE_METHOD_COUNT];
    uint8_t scopes[16];
    struct fake_record records[4];
    uint8_t scopes_beside[16]; /* from JDK 23 on they follow the records */
    char unused[24];
};
_Static_assert(sizeof(struct code_block) == 2 << CODE_SEGMENT_BITS, "a block is two segments");

/* An address is an offset in this. */
struct code_memory {
    uint64_t null, heap_pointer, collected_heap, collections, cleaning_cycles, unloaded_classes, stub_list;
    struct {
        uint64_t low, high, committed, segment_map, segment_bits;
    } heap;
    uint64_t methods[FAKE_METHOD_COUNT], class_name;
    struct fake_constants constants[FAKE_METHOD_COUNT];
    struct {
        uint64_t holder, length, source_index, slots[5];
    } pool;
    struct {
        uint16_t length;
        char body[14];
    } symbols[5];
    struct {
        uint64_t next, group, name, number, start, end;
    } stub;
    char method_kind[8], stubs_kind[16], stub_name[16];
    uint8_t segment_map[8];
    _Alignas(256) struct code_block blocks[CODE_BLOCK_COUNT];
};

#define IN_CODE(member) offsetof(struct code_memory, member)
#define METHOD_CODE IN_CODE(blocks[METHOD_BLOCK].code)
#define STUBS_CODE IN_CODE(blocks[STUBS_BLOCK].code)

struct fake_code {
    struct code_memory memory;
    struct jvm_memory port;
    /* Lets a test change the JVM under the reader; may be NULL. */
    void (*before_read)(struct fake_code *fake);
    bool has_ended;
};

/* is_recent: as in JDK 25, with debug data outside the blob and no zeros in it. Otherwise as in JDK 8. */
void fake_code_fill(struct code_memory *memory, bool is_recent);

/* fake->memory is filled. */
struct code_reader *fake_code_open(struct fake_code *fake, bool is_recent);
