/* These run on any machine. */
#include <unistd.h>

#include "attach/unwind/aarch64_dry_run.h"
#include "tests/unit/fake_aarch64.h"
#include "tests/unit/support.h"

#define CALLERS "shop.Cart.add call_stub+4 native+56 whole"
#define SIGNATURE ((uint64_t)0x5a << 48)

/* What a link register holds once its frame has made a call: a true return address, but not this frame's. */
#define STALE (CODE(COMPILED) + 16)

static struct fake_jvm jvm;
static struct walk walk;
static uint64_t stack[128], registers[X_PC + 1];

/* Code may be changed until the first walk. */
static void start(void)
{
    static struct native_code native;
    fake_aarch64_fill(&jvm.memory);
    fake_jvm_start(&jvm, true);
    fake_jvm_map_native(&native, aarch64_functions);
    memcpy(stack, fake_aarch64_stack, sizeof(fake_aarch64_stack));
    walk.machine = &aarch64_machine;
    walk.native = &native;
    walk.java = jvm.java;
    walk.pid = getpid();
    walk.time = 2;
}

/* Of a thread whose sp is at slot top. */
static const char *frames_at(uint64_t pc, size_t top, uint64_t fp, uint64_t lr)
{
    struct perf_event_attr attr = { .sample_regs_user = walk_sampled_registers(&aarch64_machine) };
    struct perf_sample sample = { &attr, .registers = registers, .stack = (const char *)(stack + top),
                                  .stack_size = sizeof(stack) - top * sizeof(*stack) };
    registers[X_PC] = pc;
    registers[X_SP] = SLOT(top);
    registers[X_FP] = fp;
    registers[X_LR] = lr;
    return fake_jvm_describe(&jvm, &walk, walk_sample(&walk, &sample));
}

TEST(a_walk_passes_from_a_leafs_link_register_through_every_kind_of_frame)
{
    start();
    ck_assert_str_eq(frames_at(LEAF, 0, SLOT(0), FRAMED + 8),
                     "native+0 native+24 stub+12 compiled+16 " CALLERS);
    ck_assert_str_eq(frames_at(FRAMED + 8, 0, SLOT(0), STALE), "native+24 stub+12 compiled+16 " CALLERS);
}

TEST(signatures_come_off_return_addresses_in_registers_and_on_the_stack)
{
    start();
    for (size_t slot = 1; slot < COUNT_OF(fake_aarch64_stack); slot += 2)
        stack[slot] |= slot == 5 || slot == 9 || slot == 11 ? 0 : SIGNATURE;
    ck_assert_str_eq(frames_at(LEAF, 0, SLOT(0), (FRAMED + 8) | SIGNATURE),
                     "native+0 native+24 stub+12 compiled+16 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 16, 4, 0, STALE), "compiled+16 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED), 8, SLOT(12), BYTECODES | SIGNATURE), "compiled+0 " CALLERS);
}

TEST(a_small_frame_has_the_same_callers_at_each_instruction)
{
    start();
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 12, 4, 0, STALE), "compiled+12 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 16, 4, 0, STALE), "compiled+16 " CALLERS);
    stack[6] = stack[7] = STALE;
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 4, 8, SLOT(12), BYTECODES), "compiled+4 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 8, 4, SLOT(12), BYTECODES), "compiled+8 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 20, 4, SLOT(12), BYTECODES), "compiled+20 " CALLERS);
    for (unsigned offset = 24; offset <= 40; offset += 4)
        ck_assert_str_eq(frames_at(CODE(COMPILED) + offset, 8, SLOT(12), BYTECODES),
                         TEXT("compiled+%u " CALLERS, offset));
}

TEST(a_large_frame_has_the_same_callers_at_each_instruction)
{
    start();
    PUT(&jvm.memory, CODE(COMPILED), NOP, PUSH_LINK, 0xd10043ff, NOP, 0x910043ff,
        POP_LINK); /* sub and add 16 */
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 4, 8, SLOT(12), BYTECODES), "compiled+4 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 8, 6, 0, STALE), "compiled+8 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 12, 4, 0, STALE), "compiled+12 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 20, 6, 0, STALE), "compiled+20 " CALLERS);
}

TEST(the_short_body_before_the_entry_of_an_on_stack_replacement_has_its_frame)
{
    start();
    jvm.memory.blocks[COMPILED].header.entry_bci = 3;
    jvm.memory.blocks[COMPILED].header.osr_entry = CODE(COMPILED) + 68;
    PUT(&jvm.memory, CODE(COMPILED) + 68, PUSH_LINK, 0xd10043ff);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 16, 4, 0, STALE), "compiled+16 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 68, 8, SLOT(12), BYTECODES), "compiled+68 " CALLERS);
}

TEST(a_method_keeps_its_frame_in_a_trampoline_and_below_words_that_it_has_pushed)
{
    start();
    /* ld1 {v0.2d}, [sp], #16; ldp x8, x12, [sp], #16; and a loop without end */
    PUT(&jvm.memory, CODE(COMPILED) + 68, 0x4cdf7fe0, 0xa8c133e8, B(0, 0));
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 52, 4, 0, CODE(COMPILED) + 48), "compiled+52 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 68, 0, 0, STALE), "compiled+68 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 72, 2, 0, STALE), "compiled+72 " CALLERS);
}

TEST(a_method_that_sets_the_link_register_and_jumps_has_made_a_call)
{
    start();
    PUT(&jvm.memory, CODE(COMPILED) + 68, 0x10fffe7e, B(CODE(COMPILED) + 72, CODE(STUB))); /* adr x30, +16 */
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 68, 4, 0, 0), "compiled+68 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 72, 4, 0, CODE(COMPILED) + 16), "compiled+72 " CALLERS);
}

TEST(a_stub_has_the_same_callers_at_each_instruction)
{
    start();
    ck_assert_str_eq(frames_at(CODE(STUB) + 4, 2, 0, 0), "stub+4 compiled+16 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(STUB) + 12, 2, SLOT(2), CODE(STUB) + 12), "stub+12 compiled+16 " CALLERS);
    stack[3] = 0;
    ck_assert_str_eq(frames_at(CODE(STUB), 4, 0, CODE(COMPILED) + 16), "stub+0 compiled+16 " CALLERS);
    ck_assert_str_eq(frames_at(CODE(STUB) + 16, 4, 0, CODE(COMPILED) + 16), "stub+16 compiled+16 " CALLERS);
}

TEST(an_interpreted_frame_is_named_while_it_is_built)
{
    start();
    registers[X_METHOD] = AT(method);
    registers[19] = SLOT(14);
    stack[11] = 0;
    ck_assert_str_eq(frames_at(METHOD_ENTRY + 16, 8, SLOT(12), CALL_STUB_RETURN), CALLERS);
    stack[9] = stack[12] = stack[13] = 0;
    ck_assert_str_eq(frames_at(METHOD_ENTRY, 14, SLOT(14), CALL_STUB_RETURN), CALLERS);
    ck_assert_str_eq(frames_at(METHOD_ENTRY + 12, 8, SLOT(14), CALL_STUB_RETURN), CALLERS);
}

TEST(the_interpreter_has_left_a_frame_only_where_it_goes_on_to_use_the_link_register)
{
    start();
    registers[X_SCRATCH2] = SLOT(14);
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(12), CALL_STUB_RETURN), CALLERS);
    ck_assert_str_eq(frames_at(BYTECODES + 4, 8, SLOT(12), STALE), CALLERS);
    ck_assert_str_eq(frames_at(BYTECODES + 8, 8, SLOT(12), STALE), CALLERS);
    ck_assert_str_eq(frames_at(BYTECODES + 12, 12, SLOT(12), STALE),
                     "interpreter+108 call_stub+4 native+56 whole");
    for (unsigned offset = 16; offset <= 32; offset += 4)
        ck_assert_str_eq(frames_at(BYTECODES + offset, 14, SLOT(14), CALL_STUB_RETURN),
                         TEXT("interpreter+%u call_stub+4 native+56 whole", 96 + offset));
}

TEST(a_signals_frame_gives_back_the_link_register_of_the_code_that_it_interrupted)
{
    enum { SAVED = 39, TOP = 100 };
    start();
    memset(stack, 0, sizeof(stack));
    stack[SAVED + X_PC] = LEAF;
    stack[SAVED + X_SP] = SLOT(TOP);
    stack[SAVED + X_LR] = THREAD_START + 8;
    ck_assert_str_eq(frames_at(LEAF + 4, 0, 0, SIGNAL_TRAMPOLINE + 4),
                     "native+4 native+36 native+0 native+56 whole");
    ck_assert_str_eq(frames_at(SIGNAL_TRAMPOLINE + 8, 0, 0, 0), "native+40 native+0 native+56 whole");
}

TEST(the_caller_of_a_leaf_at_rest_is_found_by_its_own_return_address_or_not_at_all)
{
    start();
    for (size_t slot = 1; slot <= 3; slot += 2) {
        memset(stack, 0, sizeof(stack));
        stack[slot] = THREAD_START + 8;
        walk.stack = (struct stack_copy){ SLOT(0), (const char *)stack, sizeof(stack) };
        enum walk_end end = walk_resting(&walk, (struct place){ LEAF + 4, SLOT(0) }, (struct place){ 0 });
        ck_assert_str_eq(fake_jvm_describe(&jvm, &walk, end),
                         slot == 1 ? "native+4 native+24 native+56 whole" : "native+4 broken");
    }
}
