/* The stack walker. An input is a whole small JVM: its memory, the agent's events, and one sample. */
#include <unistd.h>

#include "attach/store/history/history.h"
#include "tests/fuzz/support.h"
#include "tests/unit/fake_aarch64.h"

struct input {
    uint8_t has_pointers, is_java, stack_words, event_count;
    struct {
        uint16_t address;
        uint8_t time, kind; /* a kind that does not exist stands for an unload */
    } events[3];
    struct fake_registers registers;
    uint64_t stack[32];
    struct memory memory;
    uint8_t is_aarch64;
};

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

/* The registers stand for x12, x19, x29, x30, sp and pc. */
static enum walk_end walk_aarch64(struct walk *walk, struct java_process *java, uint64_t time,
                                  const struct fake_registers *given, const void *stack, size_t stack_size)
{
    static struct native_code native;
    const uint64_t registers[] = { given->bx, given->r13, given->bp, given->ax, given->sp, given->ip };
    struct perf_event_attr attr = { .sample_regs_user = 0x1e0081000 };
    fake_jvm_map_native(&native, aarch64_functions);
    walk->machine = &aarch64_machine;
    walk->native = &native;
    walk->java = java;
    walk->pid = getpid();
    walk->time = time;
    return walk_sample(walk, &(struct perf_sample){ &attr, .registers = registers, .stack = stack,
                                                    .stack_size = stack_size });
}

static enum walk_end walk_input(const struct input *input, struct walk *walk)
{
    static struct fake_jvm jvm;
    jvm.memory = input->memory;
    fake_jvm_start(&jvm, input->has_pointers);
    struct java_process *java = jvm.java;
    const struct code_range *entries = java->interpreter.method_entries;
    for (size_t i = 0; i < arrlenu(entries); i++)
        require(entries[i].start < entries[i].end);
    for (size_t i = 0; i < input->event_count && i < COUNT_OF(input->events); i++) {
        struct wire_load load =
            fake_jvm_announce(&jvm, input->events[i].time, input->events[i].address, input->events[i].kind);
        require(load.size >= 16 && load.tier <= 4);
    }

    size_t stack_size = input->stack_words % (COUNT_OF(input->stack) + 1) * sizeof(uint64_t);
    char *stack = copy_bytes(input->stack, stack_size);
    enum walk_end end = (input->is_aarch64 ? walk_aarch64 : fake_jvm_walk)(
        walk, input->is_java ? java : NULL, 2, &input->registers, stack, stack_size);
    require(walk->depth >= 1 && walk->depth <= WALK_DEPTH_MAX && walk->entry_depth <= walk->depth);
    require(walk->frames[0] == input->registers.ip || walk->frames[0] >= INVENTED_START);
    for (size_t i = 1; i < walk->depth; i++) /* every caller is code that is known */
        require(walk->frames[i] >= INVENTED_START || code_cache_holds(&java->cache, walk->frames[i]) ||
                native_code_holds(walk->native, walk->pid, walk->frames[i]));

    free(stack);
    require(fake_jvm_end(&jvm) == 0);
    check_history(jvm.names, jvm.names_size);
    free(jvm.names);
    return end;
}

static void make_aarch64_seeds(void)
{
    const struct {
        uint64_t pc, top, fp, lr;
    } stops[] = {
        { LEAF, 0, SLOT(0), FRAMED + 8 },
        { CODE(STUB), 4, 0, CODE(COMPILED) + 16 },
        { CODE(COMPILED) + 8, 4, SLOT(12), BYTECODES },
        { CODE(COMPILED) + 52, 4, 0, CODE(COMPILED) + 48 },
        { METHOD_ENTRY, 14, SLOT(14), CALL_STUB_RETURN },
        { BYTECODES, 8, SLOT(12), 0 },
    };
    static struct walk walk;
    for (size_t i = 0; i < COUNT_OF(stops); i++) {
        struct input input = { true, true, COUNT_OF(input.stack),
                               .registers = { stops[i].lr, AT(method), stops[i].fp, SLOT(stops[i].top),
                                              stops[i].pc, SLOT(14) },
                               .is_aarch64 = true };
        memcpy(input.stack, fake_aarch64_stack + stops[i].top,
               (FAKE_STACK_WORDS - stops[i].top) * sizeof(uint64_t));
        fake_aarch64_fill(&input.memory);
        require(walk_input(&input, &walk) == WALK_WHOLE);
        add_seed(&input, sizeof(input));
    }
}

/* Each seed stops the fake stack somewhere on the way, and must walk to the end. */
void make_seeds(void)
{
    make_aarch64_seeds();
    const struct {
        uint64_t ip, top, bp, depth;
    } stops[] = {
        { AT(native), 0, SLOT(2), 6 },      { AT(native) + 16, 0, SLOT(0), 6 },
        { CODE(STUB) + 1, 2, SLOT(11), 5 }, { CODE(STUB), 3, SLOT(11), 5 },
        { CODE(COMPILED) + 5, 4, 0, 4 },    { CODE(COMPILED) + 1, 6, SLOT(11), 4 },
        { CODE(COMPILED) + 14, 6, 0, 4 },   { BYTECODES, 8, SLOT(11), 3 },
        { BYTECODES + 1, 12, SLOT(14), 3 }, { METHOD_ENTRY + 1, 13, SLOT(14), 3 },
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
        memcpy(input.stack, fake_stack + stops[i].top,
               (FAKE_STACK_WORDS - stops[i].top) * sizeof(*fake_stack));
        fake_jvm_fill(&input.memory);
        require(walk_input(&input, &walk) == WALK_WHOLE && walk.depth == stops[i].depth);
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
