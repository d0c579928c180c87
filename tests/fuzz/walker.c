/* The stack walker. An input is a whole small JVM: its memory, the agent's events, and one sample. */
#include "attach/unwind/walk.h"

#include <unistd.h>

#include "attach/history/history.h"
#include "tests/fuzz/support.h"

#define SEGMENT_BITS 7
#define STACK_START 0x100000
#define SAMPLED_REGISTERS 0x2001c3 /* those of struct input */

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
        uint64_t holder, length, slots[2];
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

struct input {
    uint8_t has_pointers, is_java, stack_words, event_count;
    struct {
        uint16_t address;
        uint8_t time, kind; /* a kind that does not exist stands for an unload */
    } events[3];
    struct {
        uint64_t ax, bx, bp, sp, ip, r13;
    } registers;
    uint64_t stack[32];
    struct memory memory;
};

#define AT(member) offsetof(struct memory, member)
#define IN_HEADER(member) offsetof(struct blob_header, member)
#define CODE(index) (AT(blocks[0].code) + (index) * sizeof(struct block))
#define SLOT(index) (STACK_START + (index) * sizeof(uint64_t))

/* The call frame information for memory.native: a function with one word pushed, one with a frame pointer, a
 * signal's trampoline, and the start of a thread. None of them ever runs. */
__asm__(".pushsection .text\n"
        "native_functions:\n"
        ".cfi_startproc\n.cfi_def_cfa_offset 16\n.skip 16\n.cfi_endproc\n"
        ".cfi_startproc\n.cfi_def_cfa 6, 16\n.cfi_offset 6, -16\n.skip 16\n.cfi_endproc\n"
        ".cfi_startproc\n.cfi_signal_frame\n.cfi_escape 0x0f, 3, 0x77, 8, 0x06\n.skip 16\n.cfi_endproc\n"
        ".cfi_startproc\n.cfi_undefined 16\n.skip 16\n.cfi_endproc\n"
        ".popsection");
extern const char native_functions[], __executable_start[];

/* HotSpot has kept some fields as pointers in some versions, and as offsets in others. */
static struct vm_layout layout_of(bool has_pointers)
{
    struct vm_layout layout = {
        .heap_address = AT(heap_pointer),
        .heaps_address = AT(heaps_pointer),
        .array_data = 8,
        .heap_segment_map = 16,
        .heap_segment_bits = 24,
        .space_high = 8,
        .block_size = offsetof(struct block, header),
        .blob_name = IN_HEADER(name),
        .blob_size = IN_HEADER(size),
        .blob_frame_words = IN_HEADER(frame_words),
        .blob_data = IN_HEADER(data),
        .blob_code_pointer = IN_HEADER(code_pointer),
        .blob_code_offset = IN_HEADER(code_offset),
        .tier = IN_HEADER(tier),
        .entry_bci = IN_HEADER(entry_bci),
        .osr_entry = IN_HEADER(osr_entry),
        .original_pc = IN_HEADER(original_pc),
        .verified_entry_pointer = IN_HEADER(entry_pointer),
        .verified_entry_offset = IN_HEADER(entry_offset),
        .deopt_pointers = { IN_HEADER(deopt_pointers[0]), IN_HEADER(deopt_pointers[1]) },
        .deopt_offsets = { IN_HEADER(deopt_offsets[0]), IN_HEADER(deopt_offsets[1]) },
        .call_stub_return_address = AT(call_stub_return),
        .interpreter_address = AT(queue_pointer),
        .queue_end = 8,
        .codelet_description = 8,
        .sender_sp_slot = -1,
        .method_slot = -3,
        .const_name_index = 8,
        .pool_length = 8,
        .pool_size = 16,
        .symbol_body = 2,
        .collected_heap_address = AT(collected_heap),
    };
    if (has_pointers)
        layout.heap_address = VM_MISSING;
    else
        layout.blob_code_pointer = layout.verified_entry_pointer = layout.deopt_pointers[0] =
            layout.deopt_pointers[1] = VM_MISSING;
    return layout;
}

static struct native_code *native_code(void)
{
    static struct native_code code;
    struct {
        struct perf_event_header header;
        uint64_t pid, start, size, offset;
        char path[8];
    } record = { { PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(record) },
                 (uint64_t)getpid(),
                 AT(native),
                 AT(blocks) - AT(native),
                 (uintptr_t)native_functions - (uintptr_t)__executable_start,
                 "/lib.so" };
    if (!code.processes)
        native_code_note(&code, &record.header);
    return &code;
}

static void announce(struct java_process *java, uint64_t time, uint64_t address, uint8_t kind)
{
    struct {
        struct wire_load load;
        char name[16];
    } event = { { address, 16, kind }, "Interpreter" };
    if (kind > CODE_MARKER)
        java_process_note_unload(java, time, address);
    else
        java_process_note_load(java, time, &event.load);
    require(event.load.size >= 16 && event.load.tier <= 4);
}

/* The names that a walk invents must read back, whatever the memory held. */
static void check_history(const char *bytes, size_t size)
{
    struct history history;
    struct error err;
    require(history_parse(&history, bytes, size, "names", &err) == 0 && history.whole_size == size);
    for (size_t i = 0; i < arrlenu(history.codes); i++) {
        const char *name = load_names(history.codes[i].load);
        require(is_printable(name, strlen(name)) && !strchr(name, ';'));
    }
    history_free(&history);
}

static enum walk_end walk_input(const struct input *input, struct walk *walk)
{
    char *names;
    size_t names_size;
    struct history_writer writer = { open_memstream(&names, &names_size), .limit = UINT64_MAX };
    fwrite(&(struct history_head){ HISTORY_MAGIC, HISTORY_VERSION }, sizeof(struct history_head), 1,
           writer.file);

    int memory = memory_file(&input->memory, sizeof(input->memory));
    struct java_process *java = must_calloc(1, sizeof(*java));
    *java = (struct java_process){
        layout_of(input->has_pointers), { memory, &java->layout }, { memory, &java->layout, &writer }, true
    };
    announce(java, 0, CODE(INTERPRETER), CODE_STUB);
    const struct code_range *entries = java->interpreter.method_entries;
    for (size_t i = 0; i < arrlenu(entries); i++)
        require(entries[i].start < entries[i].end);
    for (size_t i = 0; i < input->event_count && i < COUNT_OF(input->events); i++)
        announce(java, input->events[i].time, input->events[i].address, input->events[i].kind);

    size_t stack_size = input->stack_words % (COUNT_OF(input->stack) + 1) * sizeof(uint64_t);
    char *stack = copy_bytes(input->stack, stack_size);
    struct perf_event_attr attr = { .sample_regs_user = SAMPLED_REGISTERS };
    struct perf_sample sample = { &attr, .registers = (const uint64_t *)&input->registers, .stack = stack,
                                  .stack_size = stack_size };
    walk->native = native_code();
    walk->java = input->is_java ? java : NULL;
    walk->pid = getpid();
    walk->time = 2;
    enum walk_end end = walk_sample(walk, &sample);
    require(walk->depth >= 1 && walk->depth <= WALK_DEPTH_MAX && walk->entry_depth <= walk->depth);
    require(walk->frames[0] == input->registers.ip || walk->frames[0] >= INVENTED_START);
    for (size_t i = 1; i < walk->depth; i++) /* every caller is code that is known */
        require(walk->frames[i] >= INVENTED_START || code_cache_holds(&java->cache, walk->frames[i]) ||
                native_code_holds(walk->native, walk->pid, walk->frames[i]));

    java_process_free(java);
    close(memory);
    free(stack);
    require(history_writer_close(&writer) == 0);
    check_history(names, names_size);
    free(names);
    return end;
}

static void make_blob(struct memory *memory, size_t index, uint32_t frame_words)
{
    uint32_t size = sizeof(struct block) - offsetof(struct block, header), code = sizeof(struct blob_header);
    memory->blocks[index].used = 1;
    memory->blocks[index].header =
        (struct blob_header){ .name = index == COMPILED ? AT(method_name) : AT(entry_name),
                              .code_pointer = CODE(index),
                              .entry_pointer = CODE(index),
                              .deopt_pointers = { CODE(index) + 64 },
                              .size = size,
                              .frame_words = frame_words,
                              .data = size,
                              .code_offset = code,
                              .tier = 4,
                              .entry_bci = UINT32_MAX,
                              .deopt_offsets = { code + 64 } };
    memory->segment_map[2 * index + 1] = 1;
}

static void make_memory(struct memory *memory)
{
    static const char compiled[] = "\x55\x48\x83\xec\x10"          /* push rbp; sub rsp, 16 */
                                   "\xe8\xf6\x01\x00\x00"          /* call the stub */
                                   "\x48\x83\xc4\x10\x5d\x90\xc3"; /* add rsp, 16; pop rbp; nop; ret */
    *memory = (struct memory){
        .heap_pointer = AT(heap),
        .heaps_pointer = AT(heaps),
        .call_stub_return = CODE(CALL_STUB) + 2,
        .queue_pointer = AT(queue),
        .collected_heap = AT(collections),
        .heaps = { 1, AT(heap_pointer) },
        .heap = { AT(blocks), sizeof(*memory), AT(segment_map), SEGMENT_BITS },
        .queue = { CODE(INTERPRETER), 2 * sizeof(struct codelet) },
        .method = { AT(method.pool), AT(pool), 1, AT(symbols[0]) },
        .pool = { AT(method.class_name), 2, { 0, AT(symbols[1]) } },
        .symbols = { { 9, "shop/Cart" }, { 3, "add" } },
        .method_name = "nmethod",
        .entry_name = "method entry point",
        .blocks[INTERPRETER].codelets = { { sizeof(struct codelet), AT(entry_name),
                                            "\x58\x50\x55\x48\x8b\xec" },
                                          { sizeof(struct codelet), 0, "\xc9\x5b\x49\x8b\xe5\xff\xe3" } },
        .blocks[STUB].code = "\x55\xff\xd0\x58\x5d\xc3", /* push rbp; call rax; pop rax; pop rbp; ret */
        .blocks[CALL_STUB].code = "\xff\xd6",
    };
    memcpy(memory->blocks[COMPILED].code, compiled, sizeof(compiled));
    make_blob(memory, COMPILED, 4);
    make_blob(memory, INTERPRETER, 0);
    make_blob(memory, STUB, 2);
    make_blob(memory, CALL_STUB, 0);
}

/* A thread's start calls the call stub, and that an interpreted method, a compiled one, a stub and a native
 * function. Each seed stops it somewhere on the way, and must walk to the end. */
void make_seeds(void)
{
    static const uint64_t entry = AT(blocks[INTERPRETER].codelets[0].code),
                          bytecodes = AT(blocks[INTERPRETER].codelets[1].code);
    const uint64_t stack[] = {
        0,
        CODE(STUB) + 3, /* the native function */
        SLOT(11),
        CODE(COMPILED) + 10, /* the stub */
        0,
        0,
        SLOT(11),
        bytecodes, /* the compiled method */
        AT(method),
        0,
        SLOT(13),
        SLOT(14),
        CODE(CALL_STUB) + 2, /* the interpreted method */
        0,
        0,
        AT(native) + 56, /* the call stub */
    };
    const struct {
        uint64_t ip, top, bp, depth;
    } stops[] = {
        { AT(native), 0, SLOT(2), 6 },      { AT(native) + 16, 0, SLOT(0), 6 },
        { CODE(STUB) + 1, 2, SLOT(11), 5 }, { CODE(STUB), 3, SLOT(11), 5 },
        { CODE(COMPILED) + 5, 4, 0, 4 },    { CODE(COMPILED) + 1, 6, SLOT(11), 4 },
        { CODE(COMPILED) + 14, 6, 0, 4 },   { bytecodes, 8, SLOT(11), 3 },
        { bytecodes + 1, 12, SLOT(14), 3 }, { entry + 1, 13, SLOT(14), 3 },
    };
    static struct walk walk;
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct input input = { (uint8_t)(i % 2),
                               true,
                               COUNT_OF(input.stack),
                               (uint8_t)(i % 4),
                               { { CODE(COMPILED), 1, CODE_COMPILED },
                                 { CODE(STUB), 3, CODE_STUB },
                                 { CODE(COMPILED), 4, UINT8_MAX } },
                               { CODE(CALL_STUB) + 2, AT(method), stops[i].bp, SLOT(stops[i].top),
                                 stops[i].ip, SLOT(13) } };
        memcpy(input.stack, stack + stops[i].top, sizeof(stack) - stops[i].top * sizeof(*stack));
        make_memory(&input.memory);
        require(!walker_exists() ||
                (walk_input(&input, &walk) == WALK_WHOLE && walk.depth == stops[i].depth));
        add_seed(&input, sizeof(input));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct walk walk;
    struct input input = { 0 };
    memcpy(&input, data, size < sizeof(input) ? size : sizeof(input));
    walk_input(&input, &walk);
    return 0;
}
