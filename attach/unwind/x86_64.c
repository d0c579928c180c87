/* HotSpot's frames on x86-64, and where each has its caller. */
#include "attach/unwind/java_frames.h"
#include "attach/unwind/x86_64_dry_run.h"
#include "attach/unwind/x86_64_frame_pointer.h"

#define PROLOGUE_MAX 256
#define METHOD_ENTRY_MAX 4096
#define PATCHED_ENTRY_SIZE 7

static int32_t int32_at(const uint8_t *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

static bool follows_call(const struct walk *walk, uint64_t pc, uint64_t *target)
{
    uint8_t bytes[13];
    const uint8_t *end = bytes + sizeof(bytes);
    *target = 0;
    if (!read_code(walk, pc - sizeof(bytes), bytes, sizeof(bytes)))
        return false;
    if (memcmp(bytes, "\x49\xba", 2) == 0 &&
        memcmp(end - 3, "\x41\xff\xd2", 3) == 0) /* mov r10, N; call r10 */
        memcpy(target, bytes + 2, sizeof(*target));
    else if (end[-5] == 0xe8)
        *target = pc + (uint64_t)(int64_t)int32_at(end - 4);
    for (int size = 2; size <= 7 && !*target; size++)
        if (end[-size] == 0xff && (end[1 - size] & 0x38) == 0x10)
            return true;
    return *target != 0;
}

static bool known_value(const struct dry_run *run, unsigned number, uint64_t *value)
{
    *value = register_is_known(&run->registers, number) ? run->registers.values[number] : 0;
    return register_is_known(&run->registers, number);
}

/* The caller, if the run has ended with the return address this far above the top of the stack. */
static bool place_on_top(struct walk *walk, const struct dry_run *run, uint64_t offset, struct place *place)
{
    uint64_t sp;
    known_value(run, RBP, &place->fp);
    if (!known_value(run, RSP, &sp))
        return false;
    place->sp = sp + offset + WORD;
    return dry_run_read(run, walk, sp + offset, &place->pc);
}

/* The caller, if the run has ended in a jump to it. An exception goes to a handler instead of the return
 * address, which is then in rdx, or was before the stub fetched it anew. */
static bool place_of_jump(struct walk *walk, const struct dry_run *run, bool throws, struct place *place)
{
    known_value(run, RBP, &place->fp);
    if (!throws)
        place->pc = run->target;
    else if (!known_value(run, RDX, &place->pc) || !in_code_cache(walk, place->pc))
        place->pc = run->last_popped ? run->last_popped : run->target;
    if (known_value(run, RSP, &place->sp))
        return in_code_cache(walk, place->pc);
    place->sp = run->highest_sp; /* will do for a frame that is found by rbp */
    return in_interpreter(walk, place->pc);
}

/* Both compilers and the native wrappers build a frame in one of two ways:
 *     push rbp; [mov rbp, rsp;] sub rsp, SIZE - 16        sub rsp, SIZE - 8; mov [rsp + SIZE - 16], rbp
 * Notes the addresses after the push, if any, and after the sub. */
static void note_prologue(const struct walk *walk, struct blob *blob)
{
    uint8_t bytes[PROLOGUE_MAX + 8] = { 0 };
    size_t size = blob->code_end - blob->entry < PROLOGUE_MAX ? blob->code_end - blob->entry : PROLOGUE_MAX;
    blob->has_prologue_notes = read_code(walk, blob->entry, bytes, size);
    for (size_t at = 0; at < size && blob->has_prologue_notes; at++) {
        bool is_short = memcmp(bytes + at, "\x48\x83\xec", 3) == 0;
        if (!is_short && memcmp(bytes + at, "\x48\x81\xec", 3) != 0)
            continue;
        uint64_t amount = is_short ? bytes[at + 3] : (uint64_t)int32_at(bytes + at + 3);
        size_t pushed = at >= 1 && bytes[at - 1] == 0x55 ? at : at >= 4 && bytes[at - 4] == 0x55 ? at - 3 : 0;
        if (amount + WORD == blob->frame_size || (pushed && amount + 2 * WORD == blob->frame_size)) {
            blob->frame_pushed = amount + WORD == blob->frame_size ? 0 : blob->entry + pushed;
            blob->frame_allocated = blob->entry + at + (is_short ? 4 : 7);
            return;
        }
    }
    if (bytes[0] == 0x55 && blob->frame_size == 2 * WORD) /* Continuation.doYield has nothing to subtract */
        blob->frame_pushed = blob->frame_allocated = blob->entry + 1;
    /* The jump that retires a method has overwritten its `sub`. */
    if (bytes[0] == 0xe9)
        blob->frame_allocated = blob->entry + PATCHED_ENTRY_SIZE;
}

static bool in_prologue(struct walk *walk, const struct machine_frame *frame, struct blob *blob,
                        struct place *place)
{
    if (frame->arrival != INTERRUPTED)
        return false;
    if (!blob->has_prologue_notes)
        note_prologue(walk, blob);
    if (frame->pc < blob->entry && blob->is_replacement)
        return false;
    if (frame->pc < blob->frame_allocated || frame->pc <= blob->entry) {
        bool pushed = blob->frame_pushed && frame->pc >= blob->frame_pushed;
        return place_at(walk, frame->sp + (pushed ? WORD : 0), frame->fp, pushed, place);
    }
    return frame->pc == blob->frame_allocated && !blob->frame_pushed &&
           place_at(walk, frame->sp + blob->frame_size - WORD, frame->fp, false, place);
}

/* A method calls an interpreted one through `mov rbx, METHOD; jmp ADAPTER` at its own end. Once the call no
 * longer needs that, the jump goes to itself. */
static bool in_call_trampoline(const struct walk *walk, uint64_t pc, struct code_range method)
{
    enum { MOV_SIZE = 10, JMP_SIZE = 5 };
    uint8_t bytes[2 * MOV_SIZE + JMP_SIZE];
    if (!read_code(walk, pc - MOV_SIZE, bytes, sizeof(bytes)))
        return false;
    for (size_t at = 0; at <= MOV_SIZE; at += MOV_SIZE) {
        int64_t distance = int32_at(bytes + at + MOV_SIZE + 1);
        if (memcmp(bytes + at, "\x48\xbb", 2) == 0 && bytes[at + MOV_SIZE] == 0xe9)
            return distance == -JMP_SIZE ||
                   !code_range_holds(method, pc + at + JMP_SIZE + (uint64_t)distance);
    }
    return false;
}

/* For a method that may have more on the stack than its frame, or less. This invalidates the blob. */
static bool find_method_caller(struct walk *walk, const struct machine_frame *frame, const struct blob *blob,
                               struct place *place)
{
    uint64_t frame_size = blob->frame_size;
    struct dry_run run;
    run.code = frame_size ? IN_METHOD : IN_STUB; /* the linkers of method handles have no frame */
    run.range = (struct code_range){ blob->code, blob->code_end };
    run.takes_branches = run.follows_jumps = false;
    if (frame_size && frame->arrival == INTERRUPTED && in_call_trampoline(walk, frame->pc, run.range))
        return place_at(walk, frame->sp + frame_size, 0, true, place);
    enum dry_end end = dry_run(&run, walk, frame);
    /* A jump to a register is a switch, unless it is a far one. */
    bool leaves =
        end == DRY_JUMPS && (!frame_size || (run.target && !code_range_holds(run.range, run.target) &&
                                             !expects_whole_frame(walk, run.target)));
    if (end == DRY_RETURNS || leaves) {
        bool found = place_on_top(walk, &run, 0, place);
        /* A method has its frame during a call. If that never returns, the run has taken another path's code.
         */
        if (frame->arrival == INTERRUPTED || (found && place->sp >= frame->sp + frame_size))
            return found;
    }
    uint64_t sp = run.highest_sp;
    return frame_size && sp % FRAME_ALIGNMENT == 0 && place_at(walk, sp + frame_size - WORD, 0, true, place);
}

static enum step step_compiled(struct walk *walk, struct machine_frame *frame, struct blob *blob,
                               struct guesses *guesses)
{
    enum step common = step_method_at_call(walk, frame, blob);
    if (common != NEEDS_MACHINE)
        return common;
    struct place place;
    bool is_native = blob->role == BLOB_NATIVE_METHOD;
    if (in_prologue(walk, frame, blob, &place) || find_method_caller(walk, frame, blob, &place))
        guess_proven(guesses, place);
    /* A native method's wrapper keeps rbp, and aligns the stack for some of its calls. */
    if (is_native && frame->arrival != INTERRUPTED && frame->fp - frame->sp < STUB_FRAME_WORDS_MAX * WORD &&
        place_at(walk, frame->fp + WORD, 0, true, &place))
        guess(guesses, place);
    return FAILED;
}

/* An entry of the interpreter links its frame with `push rax; push rbp; mov rbp, rsp`. */
static bool is_before_linking(const struct walk *walk, uint64_t pc)
{
    uint8_t bytes[METHOD_ENTRY_MAX];
    const struct code_range *entry = interpreter_entry_at(&walk->java->interpreter, pc);
    if (!entry || pc - entry->start > sizeof(bytes))
        return false;
    return read_code(walk, entry->start, bytes, pc - entry->start) &&
           !memmem(bytes, pc - entry->start, "\x50\x55\x48\x8b\xec", 5);
}

/* Some entries never link a frame: Math's functions, CRC32's and simple getters. */
static enum step step_unlinked(struct walk *walk, const struct machine_frame *frame, struct guesses *guesses)
{
    struct dry_run run = { IN_METHOD_ENTRY, walk->java->interpreter.code };
    struct place place;
    add_unlinked_frame(walk, frame,
                       register_is_known(&frame->registers, RBX) ? frame->registers.values[RBX] : 0);
    for (int attempt = 0; attempt < 2 && guesses->count == 0; attempt++) {
        run.takes_branches = attempt == 0;
        enum dry_end end = dry_run(&run, walk, frame);
        bool found = false;
        if (end == DRY_LINKS) /* an adapter may have moved the stack, so the caller's own sp is in r13 */
            found = place_on_top(walk, &run, WORD, &place) && known_value(&run, R13, &place.sp);
        else if (end == DRY_JUMPS && run.jump_register != NO_REGISTER)
            found = place_of_jump(walk, &run, false, &place);
        else if (end == DRY_RETURNS)
            found = place_on_top(walk, &run, 0, &place);
        if (found)
            guess_proven(guesses, place);
    }
    return FAILED;
}

/* Whether the interpreter has removed its frame: to return, to throw, or for an on-stack replacement. */
static bool has_left_frame(struct walk *walk, const struct machine_frame *frame, struct place *place)
{
    struct dry_run run;
    run.code = IN_BYTECODE;
    run.range = walk->java->interpreter.code;
    run.takes_branches = run.follows_jumps = false;
    enum dry_end end = dry_run(&run, walk, frame);
    if (end == DRY_JUMPS && run.jump_register != NO_REGISTER)
        return place_of_jump(walk, &run, run.jump_register == RBX && !run.target, place);
    return (end == DRY_RETURNS || end == DRY_JUMPS) && place_on_top(walk, &run, 0, place);
}

/* A slot that the entry has yet to push is still in its register. */
static bool read_slot(struct walk *walk, const struct machine_frame *frame, int64_t slot, unsigned holder,
                      uint64_t *value)
{
    uint64_t address = frame->fp + (uint64_t)slot * WORD;
    *value = frame->registers.values[holder];
    if (address < frame->sp)
        return frame->arrival == INTERRUPTED && frame->fp >= frame->sp;
    return stack_read(&walk->stack, address, value);
}

static enum step step_interpreted(struct walk *walk, struct machine_frame *frame, struct guesses *guesses)
{
    struct place place;
    if (frame->arrival != FROM_JAVA && is_before_linking(walk, frame->pc))
        return step_unlinked(walk, frame, guesses);
    /* If the caller is interpreted as well, rbp is its frame by now, and the links hold. */
    if (frame->arrival != FROM_JAVA && has_left_frame(walk, frame, &place) &&
        !in_interpreter(walk, place.pc) && in_code_cache(walk, place.pc))
        return add_frame(walk, frame->pc) ? leave_java(walk, frame, place) : FAILED;

    const struct vm_layout *layout = &walk->java->layout;
    struct frame_words words = { 0 };
    if (frame->fp + (uint64_t)layout->bytecode_slot * WORD >= frame->sp) /* the entry has pushed both */
        read_frame_words(walk, frame->fp, &words);
    if (!read_slot(walk, frame, layout->method_slot, RBX, &words.method))
        words.method = 0;
    bool linked = add_interpreted_frame(walk, frame, words) &&
                  place_at(walk, frame->fp + WORD, 0, true, &place) &&
                  read_slot(walk, frame, layout->sender_sp_slot, R13, &place.sp);
    return linked ? leave_java(walk, frame, place) : FAILED;
}

/* Where a stub's last jump goes shows in the register that it uses. */
static bool place_after_stub(struct walk *walk, const struct dry_run *run, enum blob_role role,
                             struct place *place)
{
    if (role == BLOB_ADAPTERS && run->jump_register == RCX) /* into the interpreter, with the caller's sp */
        return place_on_top(walk, run, 0, place) && known_value(run, R13, &place->sp);
    if (role == BLOB_ADAPTERS || role == BLOB_DISPATCH)
        return place_on_top(walk, run, 0, place);
    if (run->jump_register == RBX || role == BLOB_EXCEPTION || role == BLOB_RETHROW)
        return place_of_jump(walk, run, true, place);
    if (run->jump_register == RCX) /* C1's, to a handler */
        return place_of_jump(walk, run, false, place);
    /* Another register is a switch within the stub, except for the method that a call was resolved to. */
    bool leaves = run->jump_register == NO_REGISTER || !code_range_holds(run->range, run->target);
    return leaves && (run->target || role == BLOB_FRAMED_STUB) && place_on_top(walk, run, 0, place);
}

static void guess_stub_caller(struct walk *walk, const struct machine_frame *frame, const struct blob *blob,
                              struct guesses *guesses)
{
    const struct code_range code = { blob->code, blob->code_end };
    enum blob_role role = blob->role;
    /* C1's stubs pass an exception on with their frame still there. */
    struct dry_run run = { IN_STUB, .follows_jumps = role == BLOB_FRAMED_STUB };
    struct place place;
    for (int attempt = 0; attempt < 2 && guesses->count == 0; attempt++) {
        run.range = code;
        /* Branches forwards are the short way out; the rethrow stub's only one is for a second exception. */
        run.takes_branches = attempt == (role == BLOB_RETHROW);
        enum dry_end end = dry_run(&run, walk, frame);
        if (!(end == DRY_RETURNS ? place_on_top(walk, &run, 0, &place)
                                 : end == DRY_JUMPS && place_after_stub(walk, &run, role, &place)))
            continue;
        if (role == BLOB_ADAPTERS && place.sp < frame->sp) /* it has yet to make room for arguments */
            place.sp = frame->sp;
        guess_proven(guesses, place);
    }
    /* Some of C1's stubs throw, and never return. */
    if (guesses->count == 0 && frame->arrival == INTERRUPTED &&
        place_at(walk, frame->sp, frame->fp, false, &place) && calls_into(walk, place.pc, code))
        guess(guesses, place);
}

static enum step step_stub(struct walk *walk, struct machine_frame *frame, const struct blob *blob,
                           struct guesses *guesses)
{
    struct place place;
    enum step common = step_stub_at_call(walk, frame, blob, guesses);
    if (common != NEEDS_MACHINE)
        return common;

    /* The long stubs link a frame, which saves a long run. */
    if (blob->role == BLOB_PLAIN && frame->fp - frame->sp < STUB_FRAME_WORDS_MAX * WORD &&
        place_at(walk, frame->fp + WORD, 0, true, &place) &&
        calls_into(walk, place.pc, (struct code_range){ blob->code, frame->pc }))
        guess_proven(guesses, place);
    else
        guess_stub_caller(walk, frame, blob, guesses);
    return FAILED;
}

static void read_registers(uint64_t mask, const uint64_t *value, struct registers *registers)
{
    /* perf's order; the flags and segments between rip and r8 have no place here. */
    static const unsigned numbers[] = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP };
    for (unsigned bit = 0; bit < 24; bit++) {
        if (!(mask >> bit & 1))
            continue;
        if (bit < COUNT_OF(numbers) || bit >= 16)
            register_set(registers, bit < 16 ? numbers[bit] : R8 + bit - 16, *value);
        value++;
    }
}

/* rbp may still be that of a Java frame further up, whose return address follows no call to native code. */
static void guess_native_slot(struct walk *walk, struct guesses *guesses, uint64_t slot, uint64_t fp,
                              bool saved_fp)
{
    struct place place;
    uint64_t target;
    if (!place_at(walk, slot, fp, saved_fp, &place))
        return;
    if (!in_code_cache(walk, place.pc) ||
        (follows_call(walk, place.pc, &target) && !in_code_cache(walk, target) &&
         place.pc != walk->java->interpreter.call_stub_return))
        guess(guesses, place);
}

static void guess_native_caller(struct walk *walk, const struct machine_frame *frame, struct guesses *guesses)
{
    if (frame->arrival == INTERRUPTED)
        guess_native_slot(walk, guesses, frame->sp, frame->fp, false);
    if (frame->fp - frame->sp < STUB_FRAME_WORDS_MAX * WORD * 4)
        guess_native_slot(walk, guesses, frame->fp + WORD, 0, true);
}

static void find_lost_registers(struct walk *walk, struct machine_frame *frame)
{
    if (!frame->fp)
        frame->fp = x86_64_find_frame_pointer(walk, frame);
}

const struct machine x86_64_machine = {
    .pc = RIP,
    .sp = RSP,
    .fp = RBP,
    .bytecode = R13,
    .call_wrapper_words = 6,
    .sampled = 0xff01ff,                                        /* all but the flags and the segments */
    .preserved = 1U << RBP | 1U << RBX | 1U << R12 | 1U << R13, /* generated code keeps an sp in either */
    .read_registers = read_registers,
    .follows_call = follows_call,
    .step_compiled = step_compiled,
    .step_interpreted = step_interpreted,
    .step_stub = step_stub,
    .guess_native_caller = guess_native_caller,
    .find_lost_registers = find_lost_registers,
};
