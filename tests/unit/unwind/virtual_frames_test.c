#include "attach/base/collections.h"
#include "attach/unwind/frozen_frames.h"
#include "attach/unwind/machine.h"
#include "attach/unwind/mounted_thread.h"
#include "attach/unwind/pinning.h"
#include "tests/unit/fake_jvm.h"
#include "tests/unit/support.h"

#define CHUNK_START 0x200000
#define CHUNK_WORDS 27
#define FP 19 /* of the interpreted frame, in words */
#define FROZEN "stub+3 compiled+10 shop.Cart.add compiled+11 "

#define BARRIER (CODE(STUB) + 40)
#define CARRIER "shop.Cart.add call_stub+2 native+56 whole"

static const struct machine *const machines[] = { &x86_64_machine, &aarch64_machine };
static struct fake_jvm jvm;
static struct walk walk;
static uint64_t words[CHUNK_WORDS];

static void start(void)
{
    if (jvm.java) {
        fake_jvm_end(&jvm);
        free(jvm.names);
    }
    fake_jvm_fill(&jvm.memory);
    fake_jvm_start(&jvm, true);
}

/* A stub was called by a compiled method, that by an interpreted one, and that by the compiled one again. */
static void start_frozen(const struct machine *machine)
{
    start();
    jvm.java->layout.has_class_slot = true;
    jvm.java->layout.cache_slot = -6;
    jvm.java->layout.bytecode_slot = -8;
    walk = (struct walk){ machine, .java = jvm.java, .time = 2 };
    const uint64_t model[CHUNK_WORDS] = {
        [1] = CODE(STUB) + 3,
        [3] = CODE(COMPILED) + 10,
        [6] = FP - 6,
        [7] = BYTECODES,
        [FP - 3] = AT(method),
        [FP - 1] = 4,
        [FP + 1] = CODE(COMPILED) + 11,
    };
    memcpy(words, model, sizeof(words));
    words[FP - 7 - machine->extra_interpreter_words] = 3; /* to its locals */
}

static struct stack_chunk chunk_of(uint64_t *from, size_t count)
{
    return (struct stack_chunk){ CHUNK_START + 2 * WORD, CHUNK_START + count * WORD, .start = CHUNK_START,
                                 .size = count * WORD, .bytes = (uint8_t *)from };
}

static const char *frames_of(const struct stack_chunk *chunks, size_t count, bool has_all)
{
    struct virtual_thread thread = { .has_all_chunks = has_all };
    for (size_t i = 0; i < count; i++)
        arrput(thread.chunks, chunks[i]);
    enum walk_end end = frozen_frames_walk(&walk, &thread);
    arrfree(thread.chunks);
    return fake_jvm_describe(&jvm, &walk, end);
}

static const char *frames_up_to(size_t bottom)
{
    struct stack_chunk chunk = chunk_of(words, bottom);
    return frames_of(&chunk, 1, true);
}

TEST(a_chunk_has_stubs_and_compiled_deoptimised_and_interpreted_frames)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        start_frozen(machines[i]);
        ck_assert_str_eq(frames_up_to(CHUNK_WORDS), FROZEN "whole");
        words[3] = CODE(COMPILED) + 64;
        words[4] = CODE(COMPILED) + 10;
        ck_assert_str_eq(frames_up_to(CHUNK_WORDS), FROZEN "whole");
        ck_assert_str_eq(frames_up_to(FP + 2), "stub+3 compiled+10 shop.Cart.add whole");
    }
}

TEST(a_signed_return_address_in_a_chunk_loses_its_signature)
{
    start_frozen(&aarch64_machine);
    words[3] |= (uint64_t)0x5a << 56;
    ck_assert_str_eq(frames_up_to(CHUNK_WORDS), FROZEN "whole");
}

TEST(chunks_follow_each_other_and_missing_ones_are_marked)
{
    start_frozen(&x86_64_machine);
    const struct stack_chunk chunks[] = { chunk_of(words, CHUNK_WORDS), chunk_of(words, 2),
                                          chunk_of(words + 2, 6) };
    ck_assert_str_eq(frames_of(chunks, 3, true), FROZEN "compiled+10 whole");
    ck_assert_str_eq(frames_of(chunks, 1, false), FROZEN "truncated");
    ck_assert_str_eq(frames_of(chunks, 0, false), "broken");
}

TEST(a_damaged_chunk_ends_the_walk_as_broken)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        start_frozen(machines[i]);
        ck_assert_str_eq(frames_up_to(CHUNK_WORDS - 3), "stub+3 compiled+10 shop.Cart.add broken");
        words[FP + 1] = CODE(STUB) + 3; /* only the top frame can be a stub */
        ck_assert_str_eq(frames_up_to(CHUNK_WORDS), "stub+3 compiled+10 shop.Cart.add broken");
        static const uint64_t links[] = { 0, 2, CHUNK_WORDS, (uint64_t)-4, (uint64_t)1 << 61 | (FP - 6) };
        for (size_t j = 0; j < COUNT_OF(links); j++) {
            words[6] = links[j];
            ck_assert_str_eq(frames_up_to(CHUNK_WORDS), "stub+3 compiled+10 broken");
        }
    }
}

/* The compiled method has been thawed, and returns to the barrier. The entry's fields are in slots 5 to 8. */
static enum walk_end walk_mounted(uint64_t parent, uint64_t flags)
{
    static uint64_t stack[22];
    const uint64_t model[] = { 0,
                               0,
                               0,
                               BARRIER,
                               0,
                               parent,
                               0x7000,
                               0,
                               flags,
                               0,
                               0,
                               0,
                               SLOT(17),
                               BYTECODES,
                               AT(method),
                               0,
                               SLOT(19),
                               SLOT(20),
                               CODE(CALL_STUB) + 2,
                               0,
                               0,
                               THREAD_START + 8 };
    memcpy(stack, model, sizeof(stack));
    start();
    jvm.java->return_barrier = BARRIER;
    return fake_jvm_walk(&walk, jvm.java, 2,
                         &(struct fake_registers){ .sp = SLOT(0), .ip = CODE(COMPILED) + 10 }, stack,
                         sizeof(stack));
}

static bool join(uint64_t top_pc)
{
    uint64_t frozen[10] = { [1] = top_pc, [5] = CODE(COMPILED) + 12 };
    struct carried_thread thread = { 0 };
    arrput(thread.chunks, chunk_of(frozen, COUNT_OF(frozen)));
    bool is_joined = mounted_thread_join(&walk, &thread);
    arrfree(thread.chunks);
    return is_joined;
}

TEST(frames_from_the_heap_go_between_the_thawed_ones_and_the_carriers)
{
    enum walk_end end = walk_mounted(0, 1);
    ck_assert_uint_eq(mounted_thread_depth(&walk), 2);
    ck_assert_uint_eq(walk.mount.continuation, 0x7000);
    ck_assert(join(CODE(COMPILED) + 11));
    ck_assert_str_eq(
        fake_jvm_describe(&jvm, &walk, end),
        "compiled+10 compiled+11 compiled+12 jdk.internal.vm.Continuation.enterSpecial " CARRIER);
    ck_assert_uint_eq(mounted_thread_depth(&walk), 3);
}

TEST(the_marker_stays_if_the_chunk_is_damaged_or_has_the_thawed_frames_again)
{
    enum walk_end end = walk_mounted(0, 1);
    ck_assert(!join(0x12345678));
    ck_assert(!join(CODE(COMPILED) + 10));
    ck_assert(!mounted_thread_join(&walk, &(struct carried_thread){ 0 }));
    ck_assert_str_eq(fake_jvm_describe(&jvm, &walk, end), "compiled+10 [frames on the heap] " CARRIER);
}

TEST(a_nested_or_bare_continuation_is_no_virtual_thread)
{
    ck_assert_int_eq(walk_mounted(SLOT(100), 1), WALK_WHOLE);
    ck_assert_ptr_null(mounted_thread_of(&walk));
    ck_assert_int_eq(walk_mounted(0, 0), WALK_WHOLE);
    ck_assert_ptr_null(mounted_thread_of(&walk));
}

/* A thread at rest, whose interpreted frame in words has called Java through the JVM, or else directly. */
static void rest_mounted(const struct machine *machine, bool is_through_jvm)
{
    start_frozen(machine);
    walk.lacks_registers = true;
    walk.stack = (struct stack_copy){ SLOT(0), (const char *)words, sizeof(words) };
    add_frame(&walk, CODE(COMPILED) + 10);
    if (is_through_jvm)
        add_frame(&walk, CODE(CALL_STUB) + 2);
    walk.frame_pointers[walk.depth] = SLOT(FP);
    add_frame(&walk, invented_address(&jvm.invented, "shop.Cart.add", CODE_INTERPRETED));
    walk.mount = (struct mount){ walk.depth, CODE(STUB), walk.depth };
    add_frame(&walk, CODE(STUB));
}

TEST(an_interpreted_frame_pins_while_a_slot_for_monitors_has_an_object)
{
    for (size_t i = 0; i < 2 * COUNT_OF(machines); i++) {
        rest_mounted(machines[i / 2], false);
        size_t end = FP - 9 - walk.machine->extra_interpreter_words;
        words[end] = i % 2 ? SLOT(end - 2) : (uint64_t)(end - 2) - FP;
        words[end - 1] = 0;
        ck_assert_int_eq(pinning_find(&walk, NULL, true).cause, PIN_NONE);
        words[end - 1] = 0x7000;
        ck_assert_int_eq(pinning_find(&walk, NULL, false).cause, PIN_NONE);
        struct pin pin = pinning_find(&walk, NULL, true);
        ck_assert_int_eq(pin.cause, PIN_MONITOR);
        ck_assert_uint_eq(pin.depth, 1);
        ck_assert_str_eq(pin.method, "shop.Cart.add");
    }
}

TEST(a_frame_pins_that_has_called_java_through_the_jvm)
{
    rest_mounted(&x86_64_machine, true);
    struct pin pin = pinning_find(&walk, NULL, false);
    ck_assert_int_eq(pin.cause, PIN_NATIVE_CALL);
    ck_assert_uint_eq(pin.depth, 2);
}
