/* HotSpot's frames on aarch64, and where each has its caller. The return address is in the link register
 * until a frame has saved it, and again once that is removed. In between the register is stale, so it counts
 * only where the code is about to use it. */
#include "attach/unwind/aarch64_dry_run.h"
#include "attach/unwind/java_frames.h"

#define PROLOGUE_MAX 256
#define CALL_STUB_SIZE_MAX 64
#define METHOD_ENTRY_MAX 4096
#define NATIVE_FRAME_WORDS_MAX 256
#define NATIVE_FUNCTION_MAX 2048

#define X_EXCEPTION_HANDLER 1
#define X_EXCEPTION_PC 3

/* Generated code keeps a return address or an sp in these, across calls of native code. */
#define PRESERVED (1U << 19 | 1U << 20 | 1U << 23 | 1U << X_FP)
#define FP_SLOT 4 /* in a brief rule for those */

/* In the kernel's frame for a signal: siginfo, the head of ucontext, and the address of the fault. */
#define SIGNAL_REGISTERS (128 + 176 + 8)

static bool follows_call(const struct walk *walk, uint64_t pc, uint64_t *target)
{
    uint32_t call = instruction_at(walk, pc - INSTRUCTION);
    *target = field_of(call, 26, 6) == 0x25 ? pc + (signed_field_of(call, 0, 26) - 1) * INSTRUCTION : 0;
    return *target || (call & 0xfffffc1f) == 0xd63f0000; /* bl, blr */
}

static bool place_in(const struct walk *walk, const struct registers *registers, unsigned pc, unsigned sp,
                     struct place *place)
{
    *place = (struct place){ registers->values[pc] & walk->address_mask, registers->values[sp],
                             register_is_known(registers, X_FP) ? registers->values[X_FP] : 0 };
    return register_is_known(registers, pc) && register_is_known(registers, sp);
}

static bool place_of_return(const struct walk *walk, const struct arm_run *run, struct place *place)
{
    bool has_sp = place_in(walk, &run->registers, X_SP, X_SP, place);
    place->pc = run->target;
    return has_sp && place->pc;
}

/* A callee's locals take the room that the interpreter has left for its expression stack, so that caller's sp
 * can be the lower one. It is found by its frame pointer, and so is the call stub. */
static struct place above(const struct walk *walk, const struct machine_frame *frame, struct place place)
{
    if (place.sp < frame->sp &&
        (in_interpreter(walk, place.pc) || place.pc == walk->java->interpreter.call_stub_return))
        place.sp = frame->sp;
    return place;
}

static bool is_scratch(unsigned number)
{
    return number == X_SCRATCH1 || number == X_SCRATCH2;
}

/* stp x29, x30, [sp, #-16]! */
static bool pushes_link(uint32_t instruction)
{
    return instruction == 0xa9bf7bfd;
}

/* sub sp, sp, of a constant or a register */
static bool lowers_sp(uint32_t instruction)
{
    return (instruction & 0xff8003ff) == 0xd10003ff || (instruction & 0xffe003ff) == 0xcb2003ff;
}

/* Both compilers and the native wrappers build a frame in one of two ways:
 *     stp x29, x30, [sp, #-16]!; ...; sub sp, sp, SIZE - 16        sub sp, sp, SIZE; stp x29, x30, [sp, SIZE
 * - 16] Notes the addresses after the first of those instructions, and after the last. */
static void note_prologue(const struct walk *walk, struct blob *blob)
{
    blob->has_prologue_notes = instruction_at(walk, blob->entry) != 0;
    for (uint64_t at = blob->entry;
         at < blob->entry + PROLOGUE_MAX && at < blob->code_end && blob->frame_size; at += INSTRUCTION) {
        uint32_t instruction = instruction_at(walk, at);
        if (pushes_link(instruction)) {
            blob->frame_pushed = blob->frame_allocated = at + INSTRUCTION;
            if (blob->frame_size == 2 * WORD)
                return;
        } else if (lowers_sp(instruction)) {
            blob->frame_allocated = at + (blob->frame_pushed ? INSTRUCTION : 2 * INSTRUCTION);
            blob->frame_pushed = blob->frame_pushed ? blob->frame_pushed : at + INSTRUCTION;
            return;
        }
    }
}

static bool in_prologue(struct walk *walk, const struct machine_frame *frame, struct blob *blob,
                        struct place *place)
{
    if (frame->arrival != INTERRUPTED)
        return false;
    if (!blob->has_prologue_notes)
        note_prologue(walk, blob);
    if (frame->pc >= blob->frame_allocated || (frame->pc < blob->entry && blob->is_replacement))
        return false;
    if (frame->pc >= blob->frame_pushed &&
        pushes_link(instruction_at(walk, blob->frame_pushed - INSTRUCTION)))
        return place_at(walk, frame->sp + WORD, 0, true, place);
    bool found = place_in(walk, &frame->registers, X_LR, X_SP, place);
    place->sp += frame->pc >= blob->frame_pushed ? blob->frame_size : 0;
    return found;
}

/* A method calls one that is far away, or interpreted, through a few instructions at its own end. */
static bool in_call_trampoline(const struct walk *walk, const struct machine_frame *frame,
                               struct code_range method)
{
    uint64_t link = frame->registers.values[X_LR], target;
    return frame->arrival == INTERRUPTED && code_range_holds(method, link) &&
           follows_call(walk, link, &target) && target > link && frame->pc - target < CALL_STUB_SIZE_MAX;
}

/* C1 calls some stubs with `adr x30, RETURN` and a jump, which takes up to three instructions. */
static bool is_call_by_jump(const struct walk *walk, uint64_t jump)
{
    for (uint64_t back = 1; back <= 3; back++)
        if ((instruction_at(walk, jump - back * INSTRUCTION) & 0x9f00001f) == 0x1000001e)
            return true;
    return false;
}

/* For a method that may have more on the stack than its frame, or less. This invalidates the blob. */
static bool find_method_caller(struct walk *walk, const struct machine_frame *frame, const struct blob *blob,
                               struct place *place)
{
    uint64_t frame_size = blob->frame_size;
    /* The linkers of method handles have no frame. */
    struct arm_run run = { frame_size ? ARM_METHOD : ARM_STUB, { blob->code, blob->code_end } };
    if (frame_size && in_call_trampoline(walk, frame, run.range))
        return place_at(walk, frame->sp + frame_size - WORD, 0, true, place);
    enum arm_end end = arm_run(&run, walk, frame);
    if (end == ARM_RETURNS && place_of_return(walk, &run, place))
        return true;
    if (end == ARM_JUMPS &&
        (!frame_size || run.has_loaded_link ||
         (run.target && !is_call_by_jump(walk, run.pc) && !expects_whole_frame(walk, run.target))) &&
        place_in(walk, &run.registers, X_LR, X_SP, place))
        return true;
    return frame_size && place_at(walk, run.highest_sp + frame_size - WORD, 0, true, place);
}

static enum step step_compiled(struct walk *walk, struct machine_frame *frame, struct blob *blob,
                               struct guesses *guesses)
{
    enum step common = step_method_at_call(walk, frame, blob);
    if (common != NEEDS_MACHINE)
        return common;
    struct place place;
    if (in_prologue(walk, frame, blob, &place) || find_method_caller(walk, frame, blob, &place))
        guess_proven(guesses, place);
    return FAILED;
}

/* How far an entry of the interpreter has come. It makes room for the whole frame first. */
enum entry_stage { UNLINKED, LINKED, FILLED_IN };

/* *sender gets the register that has brought the caller's sp, once that is stored. */
static enum entry_stage entry_stage_at(const struct walk *walk, const struct code_range *entry, uint64_t pc,
                                       unsigned *sender)
{
    enum entry_stage stage = UNLINKED;
    for (uint64_t at = entry->start; at < pc && at - entry->start < METHOD_ENTRY_MAX; at += INSTRUCTION) {
        uint32_t instruction = instruction_at(walk, at);
        if (links_interpreted_frame(instruction)) {
            stage = LINKED;
        } else if (stage == LINKED && (instruction & 0xffc003ff) == 0xa90003ff &&
                   field_of(instruction, 10, 5) != X_SP) {
            *sender = field_of(instruction, 10, 5); /* stp xzr, SENDER, [sp, #N] */
            return FILLED_IN;
        }
    }
    return stage;
}

/* It is x13 up to JDK 19, and x19 since. */
static unsigned sender_sp_register(struct walk *walk)
{
    struct java_process *java = walk->java;
    const struct code_range *entry = java->interpreter.method_entries;
    if (!java->sender_sp_register && arrlen(entry) > 0)
        entry_stage_at(walk, entry, entry->end, &java->sender_sp_register);
    return java->sender_sp_register ? java->sender_sp_register : X_SP;
}

/* Some entries never link a frame: Math's functions, CRC32's and Reference.get. Math's keep their return
 * address in another register during their call. */
static enum step step_unlinked(struct walk *walk, const struct machine_frame *frame, struct guesses *guesses)
{
    struct arm_run run = { ARM_METHOD_ENTRY, walk->java->interpreter.code };
    struct place place;
    bool has_method = frame->arrival == INTERRUPTED && register_is_known(&frame->registers, X_METHOD);
    add_unlinked_frame(walk, frame, has_method ? frame->registers.values[X_METHOD] : 0);
    for (int attempt = 0; attempt < 2 && guesses->count == 0; attempt++) {
        run.takes_branches = attempt == 0;
        enum arm_end end = arm_run(&run, walk, frame);
        bool returns = end == ARM_RETURNS ||
                       (end == ARM_JUMPS && run.jump_register != X_PC && !is_scratch(run.jump_register));
        if (returns
                ? place_of_return(walk, &run, &place)
                : end != ARM_STAYS && place_in(walk, &run.registers, X_LR,
                                               end == ARM_LINKS ? sender_sp_register(walk) : X_SP, &place))
            guess_proven(guesses, above(walk, frame, place));
    }
    return FAILED;
}

/* Whether the interpreter has removed its frame: to return, to throw, or for an on-stack replacement. That
 * last jump differs from one to the next bytecode in that the sender's sp is restored just before it. */
static bool has_left_frame(struct walk *walk, const struct machine_frame *frame, struct place *place)
{
    struct arm_run run = { ARM_BYTECODE, walk->java->interpreter.code };
    enum arm_end end = arm_run(&run, walk, frame);
    if (end == ARM_RETURNS)
        return place_of_return(walk, &run, place);
    return end == ARM_JUMPS &&
           (run.jump_register == X_EXCEPTION_HANDLER ||
            aligns_sp(instruction_at(walk, run.pc - 2 * (uint64_t)INSTRUCTION))) &&
           place_in(walk, &run.registers, X_LR, X_SP, place);
}

static enum step step_interpreted(struct walk *walk, struct machine_frame *frame, struct guesses *guesses)
{
    const struct vm_layout *layout = &walk->java->layout;
    const struct code_range *entry =
        frame->arrival == FROM_JAVA ? NULL : interpreter_entry_at(&walk->java->interpreter, frame->pc);
    unsigned sender;
    enum entry_stage stage = entry ? entry_stage_at(walk, entry, frame->pc, &sender) : FILLED_IN;
    struct place place;
    if (stage == UNLINKED)
        return step_unlinked(walk, frame, guesses);
    /* If the caller is interpreted as well, and x29 is its frame by now, the links hold. */
    if (stage == FILLED_IN && frame->arrival != FROM_JAVA && has_left_frame(walk, frame, &place) &&
        in_code_cache(walk, place.pc) && (!in_interpreter(walk, place.pc) || place.fp != frame->fp))
        return add_frame(walk, frame->pc) ? leave_java(walk, frame, above(walk, frame, place)) : FAILED;

    struct frame_words words = { 0 };
    if (stage == FILLED_IN)
        read_frame_words(walk, frame->fp, &words);
    stack_read(&walk->stack, frame->fp + (uint64_t)layout->method_slot * WORD, &words.method);
    if (!add_interpreted_frame(walk, frame, words) || !place_at(walk, frame->fp + WORD, 0, true, &place))
        return FAILED;
    if (stage == LINKED)
        place.sp = frame->registers.values[sender_sp_register(walk)];
    else if (!stack_read(&walk->stack, frame->fp + (uint64_t)layout->sender_sp_slot * WORD, &place.sp))
        return FAILED;
    /* Each frame of a chain must lie higher than the last. */
    frame->sp = frame->fp > frame->sp ? frame->fp : frame->sp;
    return leave_java(walk, frame, above(walk, frame, place));
}

static bool place_after_stub(struct walk *walk, const struct arm_run *run, enum blob_role role,
                             struct place *place)
{
    if (role == BLOB_EXCEPTION)
        return place_in(walk, &run->registers, X_EXCEPTION_PC, X_SP, place);
    if (role == BLOB_PLAIN && !run->target && is_scratch(run->jump_register)) /* a switch within the stub */
        return false;
    bool found = place_in(walk, &run->registers, X_LR, X_SP, place);
    /* An adapter moves the stack on its way into the interpreter, and passes on the sp of its compiled
     * caller. */
    if (found && role == BLOB_ADAPTERS && (!run->target || in_interpreter(walk, run->target)) &&
        !in_interpreter(walk, place->pc) && place->pc != walk->java->interpreter.call_stub_return)
        return place_in(walk, &run->registers, X_LR, sender_sp_register(walk), place);
    return found;
}

static bool find_stub_caller(struct walk *walk, const struct machine_frame *frame, enum blob_role role,
                             struct arm_run *run, struct place *place)
{
    bool jumps = false;
    for (int attempt = 0; attempt < 2; attempt++) {
        run->takes_branches = attempt == 0; /* forwards is the short way out */
        enum arm_end end = arm_run(run, walk, frame);
        struct place found;
        if (end == ARM_RETURNS && place_of_return(walk, run, &found)) {
            *place = found;
            return true;
        }
        /* A return is better: the barrier at a method's entry also has a way out that removes that method. */
        if (!jumps && end == ARM_JUMPS)
            jumps = place_after_stub(walk, run, role, place);
    }
    return jumps;
}

/* add sp, sp, #16, or ldp x8, x12, [sp], #16: two words were pushed for the call before it. */
static bool pops_after_call(uint32_t instruction)
{
    return instruction == 0x910043ff || instruction == 0xa8c133e8;
}

static enum step step_stub(struct walk *walk, struct machine_frame *frame, const struct blob *blob,
                           struct guesses *guesses)
{
    if (frame->arrival == FROM_ELSEWHERE && blob->frame_size &&
        pops_after_call(instruction_at(walk, frame->pc))) {
        frame->sp += 2 * WORD;
        frame->arrival = FROM_JAVA;
    }
    enum step common = step_stub_at_call(walk, frame, blob, guesses);
    if (common != NEEDS_MACHINE)
        return common;
    if (blob->is_for_safepoints || (frame->arrival == FROM_JAVA && blob->frame_size))
        return FAILED;
    struct arm_run run = { ARM_STUB, { blob->code, blob->code_end } };
    struct place place;
    if (!find_stub_caller(walk, frame, blob->role, &run, &place)) {
        /* Some stubs throw, and never return. */
        if (frame->fp - frame->sp < STUB_FRAME_WORDS_MAX * WORD &&
            place_at(walk, frame->fp + WORD, 0, true, &place) && calls_into(walk, place.pc, run.range))
            guess(guesses, place);
    } else if (!interpreter_entry_at(&walk->java->interpreter, place.pc)) {
        guess_proven(guesses, above(walk, frame, place));
    } else if (arrive(walk, frame, place, FROM_ELSEWHERE) == STEPPED) {
        frame->registers = run.registers;
        frame->registers.known &= PRESERVED;
        return STEPPED;
    }
    return FAILED;
}

static void read_registers(uint64_t mask, const uint64_t *value, struct registers *registers)
{
    for (unsigned number = 0; number <= X_PC; number++)
        if (mask >> number & 1)
            register_set(registers, number, *value++);
}

/* x29 may still be that of a Java frame further up, whose return address follows no call to native code. */
static bool can_call_native(struct walk *walk, uint64_t pc)
{
    uint64_t target;
    return !in_code_cache(walk, pc) || (follows_call(walk, pc, &target) && !in_code_cache(walk, target) &&
                                        pc != walk->java->interpreter.call_stub_return);
}

/* A link register that leads to code without a rule may be left from this function's own last call. The two
 * saved words can lie anywhere in a frame, so the caller's sp follows from its own frame pointer. */
static void guess_native_caller(struct walk *walk, const struct machine_frame *frame, struct guesses *guesses)
{
    struct place place;
    if (frame->arrival == INTERRUPTED && place_in(walk, &frame->registers, X_LR, X_SP, &place) &&
        can_call_native(walk, place.pc) &&
        (in_code_cache(walk, place.pc) || brief_rule_at(walk, place.pc - 1)))
        guess(guesses, place);
    if (frame->fp - frame->sp >= STUB_FRAME_WORDS_MAX * WORD * 4 ||
        !place_at(walk, frame->fp + WORD, 0, true, &place) || !can_call_native(walk, place.pc))
        return;
    const struct brief_rule *rule = in_code_cache(walk, place.pc) ? NULL : brief_rule_at(walk, place.pc - 1);
    if (rule && rule->cfa_register == X_SP && rule->slots[FP_SLOT])
        place.sp = place.fp - (uint64_t)(int64_t)(rule->slots[FP_SLOT] + rule->cfa_offset);
    guess(guesses, place);
}

/* The return address of the first call in that function which leads to leaf, and whose frame, with the leaf's
 * ending at sp, has its own return address in slot. 0 if there is none. */
static uint64_t find_call(struct walk *walk, uint64_t function, uint64_t leaf, uint64_t sp, uint64_t slot)
{
    for (uint64_t pc = function + INSTRUCTION, target; pc < function + NATIVE_FUNCTION_MAX;
         pc += INSTRUCTION) {
        const struct brief_rule *rule = follows_call(walk, pc, &target) && leaf - target < PROLOGUE_MAX
                                            ? brief_rule_at(walk, pc - 1)
                                            : NULL;
        if (rule && rule->cfa_register == X_SP &&
            sp + (uint64_t)(int64_t)(rule->cfa_offset + rule->slots[0]) == slot)
            return pc;
    }
    return 0;
}

/* The kernel does not tell the link register of a thread at rest, and many a system call is made by a leaf.
 * But the stack has the return address of the leaf's caller, and the call before that names the function. */
static void find_lost_registers(struct walk *walk, struct machine_frame *frame)
{
    const struct brief_rule *rule =
        frame->arrival == INTERRUPTED && !register_is_known(&frame->registers, X_LR)
            ? brief_rule_at(walk, frame->pc)
            : NULL;
    if (!rule || !rule->link_register || rule->cfa_register != X_SP)
        return;
    uint64_t sp = frame->sp + (uint64_t)rule->cfa_offset, function, link = 0;
    struct place place;
    for (uint64_t slot = sp + WORD;
         !link && slot < sp + NATIVE_FRAME_WORDS_MAX * WORD && place_at(walk, slot, 0, false, &place);
         slot += 2 * WORD)
        if (native_code_holds(walk->native, walk->pid, place.pc) && follows_call(walk, place.pc, &function) &&
            function)
            link = find_call(walk, function, frame->pc, sp, slot);
    walk->stack.outrun = false;
    if (link)
        register_set(&frame->registers, X_LR, link);
}

/* The kernel's `mov x8, #139; svc #0` has no call frame information. */
static bool step_over_signal(struct walk *walk, struct machine_frame *frame)
{
    uint64_t pc = frame->pc, mov = pc;
    for (; instruction_at(walk, mov) != 0xd2801168; mov -= INSTRUCTION)
        if (frame->arrival != INTERRUPTED || pc - mov == 2 * (uint64_t)INSTRUCTION)
            return false;
    struct registers saved = { .known = ((uint64_t)2 << X_PC) - 1 };
    for (unsigned number = 0; number <= X_PC; number++)
        if (!stack_read(&walk->stack, frame->sp + SIGNAL_REGISTERS + number * WORD, &saved.values[number]))
            return false;
    if (instruction_at(walk, mov + INSTRUCTION) != 0xd4000001 || saved.values[X_SP] <= frame->sp ||
        !add_frame(walk, pc))
        return false;
    *frame = (struct machine_frame){ saved.values[X_PC], saved.values[X_SP], saved.values[X_FP], INTERRUPTED,
                                     saved };
    return true;
}

const struct machine aarch64_machine = {
    .pc = X_PC,
    .sp = X_SP,
    .fp = X_FP,
    .bytecode = X_BYTECODE,
    .has_link_register = true,
    .extra_interpreter_words = 1,
    .call_wrapper_words = 8,
    .sampled = ((uint64_t)2 << X_PC) - 1,
    .preserved = PRESERVED,
    .read_registers = read_registers,
    .follows_call = follows_call,
    .step_compiled = step_compiled,
    .step_interpreted = step_interpreted,
    .step_stub = step_stub,
    .guess_native_caller = guess_native_caller,
    .find_lost_registers = find_lost_registers,
    .step_over_signal = step_over_signal,
};
