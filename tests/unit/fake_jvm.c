#include "tests/unit/fake_jvm.h"

#include <unistd.h>

#include "attach/base/collections.h"
#include "attach/store/history/history.h"

#define PAGE 4096                  /* memory is readable in whole pages */
#define SAMPLED_REGISTERS 0x2001c3 /* those of struct fake_registers */

/* Spelled out, since the assembler's defaults are those of the machine that the tests run on. */
#define BEGIN ".cfi_startproc simple\n.cfi_return_column 16\n.cfi_def_cfa 7, 8\n.cfi_offset 16, -8\n"
#define END ".skip 16\n.cfi_endproc\n"

/* The call frame information for memory.native: a function with one word pushed, one with a frame pointer, a
 * signal's trampoline, and the start of a thread. None of them ever runs. */
__asm__(".pushsection .text\n"
        "native_functions:\n" BEGIN ".cfi_def_cfa_offset 16\n" END BEGIN
        ".cfi_def_cfa 6, 16\n.cfi_offset 6, -16\n" END BEGIN
        ".cfi_signal_frame\n.cfi_escape 0x0f, 3, 0x77, 8, 0x06\n" END BEGIN ".cfi_undefined 16\n" END
        ".popsection");
extern const char native_functions[], __executable_start[];

const uint64_t fake_stack[FAKE_STACK_WORDS] = {
    0,
    CODE(STUB) + 3, /* the native function */
    SLOT(11),
    CODE(COMPILED) + 10, /* the stub */
    0,
    0,
    SLOT(11),
    BYTECODES, /* the compiled method */
    AT(method),
    0,
    SLOT(13),
    SLOT(14),
    CODE(CALL_STUB) + 2, /* the interpreted method */
    0,
    0,
    THREAD_START + 8, /* the call stub */
};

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
        .cache_slot = -2,
        .bytecode_slot = -2,
        .const_name_index = 8,
        .pool_length = 8,
        .pool_cache = 16,
        .pool_size = 24,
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

void fake_jvm_fill(struct memory *memory)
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
        .pool = { AT(method.class_name), 2, AT(pool.cache), { 0, AT(symbols[1]) } },
        .symbols = { { 9, "shop/Cart" }, { 3, "add" } },
        .method_name = "nmethod",
        .entry_name = "method entry point",
        .blocks[INTERPRETER].codelets = { { sizeof(struct codelet), AT(entry_name),
                                            "\x58\x50\x55\x48\x8b\xec" },
                                          { sizeof(struct codelet), 0, "\xc9\x5b\x49\x8b\xe5\xff\xe3" } },
        .blocks[STUB].code = "\x55\xff\xd0\x5d\xc3", /* push rbp; call rax; pop rbp; ret */
        .blocks[CALL_STUB].code = "\xff\xd6",
    };
    memcpy(memory->blocks[COMPILED].code, compiled, sizeof(compiled));
    make_blob(memory, COMPILED, 4);
    make_blob(memory, INTERPRETER, 0);
    make_blob(memory, STUB, 2);
    make_blob(memory, CALL_STUB, 0);
}

bool fake_memory_read(const void *memory, size_t memory_size, uint64_t address, void *out, size_t size)
{
    if (address >= memory_size || address + size > (memory_size + PAGE - 1) / PAGE * PAGE)
        return false;
    memset(out, 0, size);
    memcpy(out, (const char *)memory + address, size < memory_size - address ? size : memory_size - address);
    return true;
}

static bool read_memory(const struct jvm_memory *port, uint64_t address, void *out, size_t size)
{
    return fake_memory_read(&((const struct fake_jvm *)port)->memory, sizeof(struct memory), address, out,
                            size);
}

struct history_writer fake_history(char **bytes, size_t *size)
{
    struct history_writer history = { open_memstream(bytes, size), .limit = UINT64_MAX };
    fwrite(&(struct history_head){ HISTORY_MAGIC, HISTORY_VERSION }, sizeof(struct history_head), 1,
           history.file);
    return history;
}

void fake_jvm_start(struct fake_jvm *jvm, bool has_pointers)
{
    struct vm_layout layout = layout_of(has_pointers);
    jvm->port.read = read_memory;
    jvm->history = fake_history(&jvm->names, &jvm->names_size);
    jvm->invented = (struct invented_names){ history_sink(&jvm->history) };
    jvm->java = java_process_create(&jvm->port, &layout, &jvm->invented, false);
    jvm->java->is_walked = true;
    fake_jvm_announce(jvm, 0, CODE(INTERPRETER), CODE_STUB);
}

int fake_jvm_end(struct fake_jvm *jvm)
{
    java_process_free(jvm->java);
    invented_names_clear(&jvm->invented);
    return history_writer_close(&jvm->history);
}

struct wire_load fake_jvm_announce(struct fake_jvm *jvm, uint64_t time, uint64_t address, uint8_t kind)
{
    struct {
        struct wire_load load;
        char name[16];
    } event = { { address, 16, kind }, "Interpreter" };
    if (kind >= CODE_KIND_COUNT)
        java_process_note_unload(jvm->java, time, address);
    else
        java_process_note_load(jvm->java, time, &event.load);
    return event.load;
}

void fake_jvm_map_native(struct native_code *code, const char *functions)
{
    struct {
        struct perf_event_header header;
        uint64_t pid, start, size, offset;
        char path[1024];
    } record = { { PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(record) },
                 (uint64_t)getpid(),
                 AT(native),
                 AT(blocks) - AT(native),
                 (uintptr_t)functions - (uintptr_t)__executable_start };
    if (!code->processes && readlink("/proc/self/exe", record.path, sizeof(record.path) - 1) > 0)
        native_code_note(code, &record.header);
}

enum walk_end fake_jvm_walk(struct walk *walk, struct java_process *java, uint64_t time,
                            const struct fake_registers *registers, const void *stack, size_t stack_size)
{
    struct perf_event_attr attr = { .sample_regs_user = SAMPLED_REGISTERS };
    struct perf_sample sample = { &attr, .registers = (const uint64_t *)registers, .stack = stack,
                                  .stack_size = stack_size };
    walk->machine = &x86_64_machine;
    static struct native_code code;
    fake_jvm_map_native(&code, native_functions);
    walk->native = &code;
    walk->java = java;
    walk->pid = getpid();
    walk->time = time;
    return walk_sample(walk, &sample);
}

static void describe(struct fake_jvm *jvm, FILE *out, uint64_t address)
{
    static const char *const blobs[] = { "compiled", "interpreter", "stub", "call_stub" };
    size_t block = (address - AT(blocks)) / sizeof(struct block);
    if (address < INVENTED_START) {
        fprintf(out, "%s+%u ", address < AT(blocks) ? "native" : blobs[block],
                (unsigned)(address - (address < AT(blocks) ? AT(native) : CODE(block))));
        return;
    }
    struct history history;
    struct error err;
    fflush(jvm->history.file);
    if (history_parse(&history, jvm->names, jvm->names_size, "names", &err) == 0)
        fprintf(out, "%s ", load_names(history_find(&history, address, 0)->load));
    history_free(&history);
}

const char *fake_jvm_describe(struct fake_jvm *jvm, const struct walk *walk, enum walk_end end)
{
    static const char *const ends[] = { "whole", "broken", "truncated" };
    static char text[512];
    FILE *out = fmemopen(text, sizeof(text), "w");
    for (size_t i = 0; i < walk->depth; i++)
        describe(jvm, out, walk->frames[i]);
    fputs(ends[end], out);
    fclose(out);
    return text;
}
