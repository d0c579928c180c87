#include "tests/unit/fake_jvm.h"
#include "tests/unit/support.h"

#define CALLERS "shop.Cart.add call_stub+2 native+56"

static struct fake_jvm jvm;
static uint64_t stack[FAKE_STACK_WORDS];
static uint64_t sample_time = 2;

static void start(bool has_pointers)
{
    if (jvm.java) {
        fake_jvm_end(&jvm);
        free(jvm.names);
    }
    fake_jvm_fill(&jvm.memory);
    fake_jvm_start(&jvm, has_pointers);
    memcpy(stack, fake_stack, sizeof(stack));
}

/* The frames, leaf first, of a thread whose stack is copied from slot top up to end; then how the walk ended.
 */
static const char *frames_within(uint64_t ip, size_t top, uint64_t bp, size_t end)
{
    static struct walk walk;
    struct fake_registers registers = { CODE(CALL_STUB) + 2, AT(method), bp, SLOT(top), ip, SLOT(13) };
    enum walk_end result =
        fake_jvm_walk(&walk, jvm.java, sample_time, &registers, stack + top, (end - top) * sizeof(*stack));
    return fake_jvm_describe(&jvm, &walk, result);
}

static const char *frames_at(uint64_t ip, size_t top, uint64_t bp)
{
    return frames_within(ip, top, bp, FAKE_STACK_WORDS);
}

TEST(a_walk_passes_through_every_kind_of_frame_in_both_layouts)
{
    for (int has_pointers = 0; has_pointers < 2; has_pointers++) {
        start(has_pointers);
        ck_assert_str_eq(frames_at(PUSHING_FUNCTION, 0, SLOT(2)),
                         "native+0 stub+3 compiled+10 " CALLERS " whole");
        ck_assert_str_eq(frames_at(LINKING_FUNCTION, 0, SLOT(0)),
                         "native+16 stub+3 compiled+10 " CALLERS " whole");
    }
}

TEST(a_compiled_frame_has_the_same_callers_at_each_instruction)
{
    start(true);
    ck_assert_str_eq(frames_at(CODE(COMPILED), 7, SLOT(11)), "compiled+0 " CALLERS " whole");
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 1, 6, SLOT(11)), "compiled+1 " CALLERS " whole");
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 5, 4, 0), "compiled+5 " CALLERS " whole");
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 10, 4, 0), "compiled+10 " CALLERS " whole");
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 14, 6, 0), "compiled+14 " CALLERS " whole");
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 16, 7, SLOT(11)), "compiled+16 " CALLERS " whole");
}

TEST(a_stub_has_the_same_callers_before_and_after_its_push)
{
    start(true);
    ck_assert_str_eq(frames_at(CODE(STUB), 3, SLOT(11)), "stub+0 compiled+10 " CALLERS " whole");
    ck_assert_str_eq(frames_at(CODE(STUB) + 1, 2, SLOT(11)), "stub+1 compiled+10 " CALLERS " whole");
}

TEST(an_interpreted_frame_is_named_before_it_is_linked_and_not_after_it_is_gone)
{
    start(true);
    ck_assert_str_eq(frames_at(METHOD_ENTRY + 1, 13, SLOT(14)), CALLERS " whole");
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), CALLERS " whole");
    ck_assert_str_eq(frames_at(BYTECODES + 1, 12, SLOT(14)), "interpreter+97 call_stub+2 native+56 whole");
}

TEST(a_frame_whose_method_was_freed_before_it_was_first_read_keeps_its_callers)
{
    start(true);
    stack[8] = SLOT(0);
    ck_assert_str_eq(frames_at(PUSHING_FUNCTION, 0, SLOT(2)), "native+0 stub+3 compiled+10 broken");
    stack[9] = SLOT(1); /* now all its words are there */
    ck_assert_str_eq(frames_at(PUSHING_FUNCTION, 0, SLOT(2)),
                     "native+0 stub+3 compiled+10 Interpreter call_stub+2 native+56 whole");
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), "Interpreter call_stub+2 native+56 whole");
    ck_assert_str_eq(frames_at(CODE(STUB), 3, SLOT(11)), "stub+0 compiled+10 broken");
}

TEST(a_deoptimised_caller_shows_where_it_made_its_call)
{
    start(true);
    stack[3] = CODE(COMPILED) + 64;
    stack[4] = CODE(COMPILED) + 10;
    ck_assert_str_eq(frames_at(PUSHING_FUNCTION, 0, SLOT(2)),
                     "native+0 stub+3 compiled+10 " CALLERS " whole");
}

TEST(a_short_copy_is_truncated_and_a_false_return_address_is_broken)
{
    start(true);
    ck_assert_str_eq(frames_within(PUSHING_FUNCTION, 0, SLOT(2), 7), "native+0 stub+3 compiled+10 truncated");
    stack[12] = 0x12345678;
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), "shop.Cart.add broken");
}

TEST(freed_code_walks_for_the_samples_of_its_time_only)
{
    start(true);
    ck_assert_uint_eq(fake_jvm_announce(&jvm, 1, CODE(COMPILED), CODE_COMPILED).tier, 4);
    fake_jvm_announce(&jvm, 10, CODE(COMPILED), UINT8_MAX);
    jvm.memory.blocks[COMPILED].used = 0;
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 5, 4, 0), "compiled+5 " CALLERS " whole");
    sample_time = 11;
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 5, 4, 0), "compiled+5 broken");
}

TEST(a_reused_method_is_named_anew_but_not_for_the_samples_that_were_waiting)
{
    start(true);
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), CALLERS " whole");
    memcpy(jvm.memory.symbols[1].body, "pay", 3);
    jvm.memory.collections++;
    sample_time = sample_clock_now();
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), "Interpreter call_stub+2 native+56 whole");
    sample_time = sample_clock_now();
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), "shop.Cart.pay call_stub+2 native+56 whole");
}

TEST(a_method_that_has_gone_keeps_its_name_only_while_no_other_can_have_come_and_gone)
{
    start(true);
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), CALLERS " whole");
    jvm.memory.method.name_index = 0;
    jvm.memory.collections++;
    sample_time = sample_clock_now();
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), CALLERS " whole");
    jvm.memory.collections++;
    sample_time = sample_clock_now();
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), "Interpreter call_stub+2 native+56 whole");
}

/* Without a further count, since the guess came after the unloading. */
static void assert_successor_has_its_own_name(void)
{
    memcpy(jvm.memory.symbols[1].body, "pay", 3);
    sample_time = sample_clock_now();
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), "shop.Cart.pay call_stub+2 native+56 whole");
}

TEST(what_a_guess_found_of_an_unloaded_method_does_not_name_its_successor)
{
    start(true);
    sample_time = sample_clock_now();
    ck_assert_str_eq(frames_at(CODE(STUB), 3, SLOT(11)), "stub+0 compiled+10 " CALLERS " whole");
    assert_successor_has_its_own_name();

    start(true);
    sample_time = sample_clock_now();
    ck_assert_str_eq(frames_at(METHOD_ENTRY + 1, 13, SLOT(14)), CALLERS " whole");
    assert_successor_has_its_own_name();
}

/* The name changes behind the walk's back, so it shows whether the method is read again. */
static bool is_read_again_after(uint64_t ip, size_t top, size_t end)
{
    stack[9] = jvm.memory.pool.cache;
    sample_time = sample_clock_now();
    ck_assert_ptr_nonnull(strstr(frames_within(ip, top, SLOT(11), end), "shop.Cart.add"));
    memcpy(jvm.memory.symbols[1].body, "pay", 3);
    sample_time = sample_clock_now();
    return strstr(frames_at(BYTECODES, 8, SLOT(11)), "shop.Cart.pay") != NULL;
}

TEST(a_whole_walk_behind_a_dry_run_proves_its_methods_and_no_other_guess_does)
{
    start(true);
    ck_assert(!is_read_again_after(CODE(COMPILED) + 5, 4, FAKE_STACK_WORDS));
    start(true);
    ck_assert(is_read_again_after(CODE(COMPILED) + 5, 4, 13));
    start(true);
    memcpy(jvm.memory.blocks[STUB].code, "\x0f\x0b", 2); /* ud2 ends the dry run */
    ck_assert(is_read_again_after(CODE(STUB), 3, FAKE_STACK_WORDS));
}

TEST(a_method_that_took_the_place_of_a_redefined_one_does_not_name_its_frames)
{
    start(true);
    stack[9] = jvm.memory.pool.cache;
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), CALLERS " whole");
    memcpy(jvm.memory.symbols[1].body, "pay", 3);
    jvm.memory.pool.cache += 8;
    uint64_t before = sample_time = sample_clock_now();
    stack[9] = jvm.memory.pool.cache;
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), "shop.Cart.pay call_stub+2 native+56 whole");
    sample_time = before - 1;
    stack[9] -= 8;
    ck_assert_str_eq(frames_at(BYTECODES, 8, SLOT(11)), "Interpreter call_stub+2 native+56 whole");
}

static void put_code(uint64_t address, const char *code, size_t size)
{
    memcpy((char *)&jvm.memory + address, code, size);
}

#define PUT_CODE(address, code) put_code(address, code, sizeof(code) - 1)

TEST(a_stale_return_address_in_a_stubs_frame_is_no_caller)
{
    start(true);
    PUT_CODE(CODE(STUB), "\x48\x85\xc0\x75\xfb\x58\x59\xc3"); /* loop: test; jne loop; pop; pop; ret */
    stack[1] = stack[2] = CODE(COMPILED) + 10;
    ck_assert_str_eq(frames_at(CODE(STUB), 1, SLOT(11)), "stub+0 compiled+10 " CALLERS " whole");
}

TEST(a_stub_that_cannot_be_followed_is_broken)
{
    start(true);
    PUT_CODE(CODE(STUB), "\x48\x8b\x20\xc3"); /* mov rsp, [rax]; ret */
    ck_assert_str_eq(frames_at(CODE(STUB), 2, 0), "stub+0 broken");
}

TEST(a_stub_that_unwinds_an_exception_has_the_caller_that_it_pops)
{
    start(true);
    PUT_CODE(CODE(STUB), "\xff\xd0\x48\x8b\xd8\x5a\xff\xe3"); /* call rax; mov rbx, rax; pop rdx; jmp rbx */
    ck_assert_str_eq(frames_at(CODE(STUB), 3, SLOT(11)), "stub+0 compiled+10 " CALLERS " whole");
}

TEST(words_that_a_method_has_pushed_do_not_move_its_caller)
{
    start(true);
    PUT_CODE(CODE(COMPILED) + 20, "\x58\x59\xff\xd0"); /* pop rax; pop rcx; call rax */
    stack[5] = CODE(COMPILED) + 10;
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 20, 2, 0), "compiled+20 " CALLERS " whole");
}

TEST(a_method_on_its_way_to_an_interpreted_one_is_not_its_own_caller)
{
    start(true);
    PUT_CODE(CODE(COMPILED) + 20, "\x48\xbb\0\0\0\0\0\0\0\0\xe9\0\2\0\0"); /* mov rbx, 0; jmp away */
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 20, 3, 0), "compiled+20 " CALLERS " whole");
    ck_assert_str_eq(frames_at(CODE(COMPILED) + 30, 3, 0), "compiled+30 " CALLERS " whole");
}
