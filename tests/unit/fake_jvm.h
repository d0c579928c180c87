/* A whole small x86-64 JVM behind attach/hotspot/jvm_memory.h: a compiled method, the interpreter, a stub,
 * the call stub, one Method*, and native functions with call frame information. */
#pragma once

#include "attach/store/history/writer.h"
#include "attach/unwind/walk.h"

#define SEGMENT_BITS 7
#define STACK_START 0x100000

enum { COMPILED, INTERPRETER, STUB, CALL_STUB, BLOCK_COUNT };

struct blob_header {
    uint64_t name, code_pointer, osr_entry, entry_pointer, deopt_pointers[2];
    uint32_t size, frame_words, data, code_offset, tier, entry_bci, original_pc, entry_offset,
        deopt_offsets[2];
};

struct codelet {
    uint64_t size, description;
    char code[64];
};

struct block {
    uint64_t used;
    struct blob_header header;
    union {
        char code[2 * sizeof(struct codelet)];
        struct codelet codelets[2]; /* a method entry, and the bytecodes */
    };
};
_Static_assert(sizeof(struct block) == 2 << SEGMENT_BITS, "a block is two segments");

/* An address is an offset in this. */
struct memory {
    uint64_t null, heap_pointer, heaps_pointer, call_stub_return, queue_pointer, collected_heap, collections;
    struct {
        uint64_t length, data;
    } heaps;
    struct {
        uint64_t low, high, segment_map, segment_bits;
    } heap;
    struct {
        uint64_t buffer, end;
    } queue;
    struct {
        uint64_t constants, pool, name_index, class_name;
    } method;
    struct {
        uint64_t holder, length, cache, slots[2];
    } pool;
    struct {
        uint16_t length;
        char body[14];
    } symbols[2];
    char method_name[16], entry_name[24];
    uint8_t segment_map[2 * BLOCK_COUNT];
    char native[64];
    struct block blocks[BLOCK_COUNT];
};

#define AT(member) offsetof(struct memory, member)
#define IN_HEADER(member) offsetof(struct blob_header, member)
#define CODE(index) (AT(blocks[0].code) + (index) * sizeof(struct block))
#define SLOT(index) (STACK_START + (index) * sizeof(uint64_t))

#define METHOD_ENTRY AT(blocks[INTERPRETER].codelets[0].code)
#define BYTECODES AT(blocks[INTERPRETER].codelets[1].code)

/* In memory.native, 16 bytes each. */
#define PUSHING_FUNCTION AT(native)
#define LINKING_FUNCTION (AT(native) + 16)
#define SIGNAL_TRAMPOLINE (AT(native) + 32)
#define THREAD_START (AT(native) + 48)

struct fake_registers {
    uint64_t ax, bx, bp, sp, ip, r13;
};

struct fake_jvm {
    struct jvm_memory port;
    struct memory memory;
    struct history_writer history; /* into names */
    struct invented_names invented;
    char *names;
    size_t names_size;
    struct java_process *java;
};

/* Reads from a memory in which addresses are offsets. */
bool fake_memory_read(const void *memory, size_t memory_size, uint64_t address, void *out, size_t size);

/* Writes into *bytes, which the caller frees. */
struct history_writer fake_history(char **bytes, size_t *size);

void fake_jvm_fill(struct memory *memory);

/* jvm->memory is filled. HotSpot has kept some fields as pointers in some versions, and as offsets in others.
 */
void fake_jvm_start(struct fake_jvm *jvm, bool has_pointers);

/* Leaves jvm->names to the caller. Returns the history's first failure. */
int fake_jvm_end(struct fake_jvm *jvm);

/* An event from the agent, for 16 bytes of code. A kind that does not exist stands for an unload. */
struct wire_load fake_jvm_announce(struct fake_jvm *jvm, uint64_t time, uint64_t address, uint8_t kind);

/* Gives memory.native the call frame information of these 64 bytes of this program, unless code has some. */
void fake_jvm_map_native(struct native_code *code, const char *functions);

/* The frames, leaf first, and then how the walk ended. Valid until the next call. */
const char *fake_jvm_describe(struct fake_jvm *jvm, const struct walk *walk, enum walk_end end);

/* java is NULL for a process that is no JVM. */
enum walk_end fake_jvm_walk(struct walk *walk, struct java_process *java, uint64_t time,
                            const struct fake_registers *registers, const void *stack, size_t stack_size);

/* A thread's start has called the call stub, and that the interpreted method, the compiled one, the stub and
 * a native function. Slot 0 is the native function's. */
#define FAKE_STACK_WORDS 16
extern const uint64_t fake_stack[FAKE_STACK_WORDS];
