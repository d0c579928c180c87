/* All that is particular to x86-64: its registers, HotSpot's frames, and the instructions that build them. */
#include "attach/unwind/machine.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R13 = 13, RIP = 16 };

#define WORD ((uint64_t)8)
#define STUB_FRAME_WORDS_MAX 512
#define PUSHED_WORDS_MAX 48
#define PROLOGUE_MAX 256
#define METHOD_ENTRY_MAX 1024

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

/* The return address is in slot. The caller's rbp is below it if this frame has saved one. */
static inline bool place_at(struct walk *walk, uint64_t slot, uint64_t fp, bool saved_fp, struct place *place)
{
    *place = (struct place){ .sp = slot + WORD, .fp = fp };
    return stack_read(&walk->stack, slot, &place->pc) &&
           (!saved_fp || stack_read(&walk->stack, slot - WORD, &place->fp));
}

static void guess_slot(struct walk *walk, struct guesses *guesses, uint64_t slot, uint64_t fp, bool saved_fp)
{
    struct place place;
    if (place_at(walk, slot, fp, saved_fp, &place))
        guess(guesses, place);
}

/* Adapters and the interpreter's entries hold the return address in rax for a while, and the caller's sp in
 * r13. */
static void guess_shuffle(struct walk *walk, const struct machine_frame *frame, struct guesses *guesses)
{
    uint64_t top = 0, caller_sp = frame->registers.values[R13];
    stack_read(&walk->stack, frame->sp, &top);
    if (frame->arrival != INTERRUPTED || caller_sp - frame->sp > STUB_FRAME_WORDS_MAX * WORD)
        return;
    guess(guesses, (struct place){ top, caller_sp, frame->fp });
    guess(guesses, (struct place){ frame->registers.values[RAX], caller_sp, frame->fp });
}

/* DWARF's number for a register as instructions encode it. */
static unsigned register_number(unsigned encoded, bool extended)
{
    static const unsigned low[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };
    return extended ? R8 + (encoded & 7) : low[encoded & 7];
}

/* The instructions that may stand between the removal of a frame and the return: safepoint polls, the check
 * for a pending exception or a continuation, and padding. Returns the length, or 0. */
static size_t harmless_length(const uint8_t *at)
{
    static const struct {
        const char *start;
        size_t length;
    } instructions[] = {
        { "\x85\x05", 6 },     { "\x41\x85\x02", 3 }, { "\x49\xba", 10 },    { "\x4d\x8b\x97", 7 },
        { "\x4d\x8b\x57", 4 }, { "\x49\x3b\xa7", 7 }, { "\x49\x3b\x67", 4 }, { "\x0f\x87", 6 },
        { "\x0f\x82", 6 },     { "\x72", 2 },         { "\x0f\x85", 6 },     { "\x49\xc7\x87", 11 },
        { "\x49\x83\x7f", 5 }, { "\x49\x81\x7f", 8 }, { "\xc5\xf8\x77", 3 }, { "\x90", 1 },
    };
    for (size_t i = 0; i < COUNT_OF(instructions); i++)
        if (memcmp(at, instructions[i].start, strlen(instructions[i].start)) == 0)
            return instructions[i].length;
    return 0;
}

/* Runs the code at an interrupted frame's pc, if that is nothing but the rest of a return. */
static bool finish_return(struct walk *walk, const struct machine_frame *frame, struct place *place)
{
    uint8_t bytes[64];
    struct registers registers = frame->registers;
    uint64_t *values = registers.values;
    if (frame->arrival != INTERRUPTED || !read_code(walk, frame->pc, bytes, sizeof(bytes)))
        return false;
    for (const uint8_t *at = bytes; at < bytes + sizeof(bytes) - 12;) {
        size_t length = harmless_length(at);
        uint8_t prefix = (*at & 0xf0) == 0x40 ? *at : 0;
        const uint8_t *op = at + (prefix != 0);
        if (length > 0) {
            at += length;
        } else if (*op == 0xc3) { /* ret */
            return place_at(walk, values[RSP], values[RBP], false, place);
        } else if (*op == 0xff && op[1] >> 3 == 0x1c) { /* jmp REGISTER */
            *place = (struct place){ values[register_number(op[1], prefix & 1)], values[RSP], values[RBP] };
            return true;
        } else if (*op >> 3 == 0x0b) { /* pop REGISTER */
            values[RSP] += WORD;
            if (!stack_read(&walk->stack, values[RSP] - WORD, &values[register_number(*op, prefix & 1)]))
                return false;
            at = op + 1;
        } else if (prefix & 8 && *op == 0x8b && op[1] >> 3 == 0x1c) { /* mov rsp, REGISTER */
            values[RSP] = values[register_number(op[1], prefix & 1)];
            at = op + 2;
        } else {
            return false;
        }
    }
    return false;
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
}

static bool in_prologue(struct walk *walk, const struct machine_frame *frame, struct blob *blob,
                        struct place *place)
{
    if (frame->arrival != INTERRUPTED)
        return false;
    if (!blob->has_prologue_notes)
        note_prologue(walk, blob);
    /* C1 puts the entry of an on-stack replacement behind the method's body. */
    if (frame->pc < blob->entry && blob->entry - blob->code > PROLOGUE_MAX / 4)
        return false;
    if (frame->pc < blob->frame_allocated) {
        bool pushed = blob->frame_pushed && frame->pc >= blob->frame_pushed;
        return place_at(walk, frame->sp + (pushed ? WORD : 0), frame->fp, pushed, place);
    }
    return frame->pc == blob->frame_allocated && !blob->frame_pushed &&
           place_at(walk, frame->sp + blob->frame_size - WORD, frame->fp, false, place);
}

/* Most of a stack is compiled methods that have called each other. This loop takes such a run up to its last
 * frame. */
static struct blob *pass_plain_frames(struct walk *walk, struct machine_frame *frame, struct blob *blob)
{
    struct java_process *java = walk->java;
    const struct stack_copy stack = walk->stack;
    uint64_t pc = frame->pc, sp = frame->sp;
    size_t depth = walk->depth;
    while (depth < WALK_DEPTH_MAX && blob->frame_size >= 2 * WORD && !is_deopt_handler(blob, pc) &&
           sp - stack.start < stack.size && blob->frame_size <= stack.size - (sp - stack.start)) {
        uint64_t caller_pc;
        memcpy(&caller_pc, stack.bytes + (sp - stack.start) + blob->frame_size - WORD, WORD);
        struct blob *caller = caller_pc == pc ? blob : blob_mirror_recall(&java->blobs, caller_pc);
        if (!caller || !caller->is_method)
            break;
        walk->frames[depth++] = pc;
        sp += blob->frame_size;
        pc = caller_pc;
        blob = caller;
    }
    walk->depth = depth;
    frame->pc = pc;
    frame->sp = sp;
    return blob;
}

static enum step step_compiled(struct walk *walk, struct machine_frame *frame, struct blob *blob,
                               struct guesses *guesses)
{
    if (frame->arrival == FROM_JAVA)
        blob = pass_plain_frames(walk, frame, blob);
    uint64_t pc = frame->pc, slot = frame->sp + blob->frame_size - WORD, original;
    if (frame->arrival != INTERRUPTED && is_deopt_handler(blob, pc) &&
        stack_read(&walk->stack, frame->sp + (uint64_t)(int64_t)blob->original_pc, &original) &&
        original - blob->code < blob->end - blob->code)
        pc = original;
    struct place place;
    if (!add_frame(walk, pc))
        return FAILED;
    if (frame->arrival == FROM_JAVA)
        return blob->frame_size && place_at(walk, slot, 0, true, &place) ? leave_java(walk, frame, place)
                                                                         : FAILED;

    bool is_partial = in_prologue(walk, frame, blob, &place) || finish_return(walk, frame, &place);
    if (is_partial)
        guess(guesses, place);
    bool has_code_in_slot =
        blob->frame_size && place_at(walk, slot, 0, true, &place) && in_code_cache(walk, place.pc);
    if (has_code_in_slot && !is_partial)
        guess(guesses, place);
    guesses->first_is_rule = guesses->count > 0;
    /* Code after the epilogue, such as the slow path of a poll; and method handle intrinsics. */
    guess_slot(walk, guesses, frame->sp, frame->fp, false);
    guess_slot(walk, guesses, frame->sp + WORD, 0, true);
    /* Looking past a slot that holds code would leap over real frames, such as a virtual thread's. */
    for (uint64_t pushed = 0; blob->frame_size && !has_code_in_slot && pushed <= PUSHED_WORDS_MAX; pushed++)
        guess_slot(walk, guesses, slot + pushed * WORD, 0, true);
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

static enum step step_unlinked(struct walk *walk, const struct machine_frame *frame, struct guesses *guesses)
{
    uint64_t method =
        interpreted_frame_address(&walk->java->interpreted, frame->registers.values[RBX], walk->time);
    add_frame(walk, method ? method : frame->pc);
    guess_shuffle(walk, frame, guesses);
    guess_slot(walk, guesses, frame->sp, frame->fp, false);
    return FAILED;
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
    if (frame->arrival == INTERRUPTED && is_before_linking(walk, frame->pc))
        return step_unlinked(walk, frame, guesses);
    if (finish_return(walk, frame, &place) && can_be_return_address(walk, place.pc))
        return add_frame(walk, frame->pc) ? leave_java(walk, frame, place) : FAILED;

    const struct vm_layout *layout = &walk->java->layout;
    uint64_t method, address = 0;
    if (read_slot(walk, frame, layout->method_slot, RBX, &method))
        address = interpreted_frame_address(&walk->java->interpreted, method, walk->time);
    if (!address && frame->arrival == INTERRUPTED) {
        add_frame(walk, frame->pc);
        guess_slot(walk, guesses, frame->sp, frame->fp, false);
    }
    bool linked = address && add_frame(walk, address) && place_at(walk, frame->fp + WORD, 0, true, &place) &&
                  read_slot(walk, frame, layout->sender_sp_slot, R13, &place.sp);
    return linked ? leave_java(walk, frame, place) : FAILED;
}

/* A stub's frame can hold stale return addresses, so further up only a call to this very blob counts. */
static void guess_callers_of(struct walk *walk, const struct machine_frame *frame, struct guesses *guesses)
{
    const struct blob *blob = blob_mirror_find(&walk->java->blobs, frame->pc);
    struct code_range stub = { blob ? blob->start : 0, blob ? blob->end : 0 };
    uint64_t pc, target;
    for (uint64_t slot = frame->sp;
         slot < frame->sp + STUB_FRAME_WORDS_MAX * WORD && stack_read(&walk->stack, slot, &pc);
         slot += WORD) {
        bool linked = slot == frame->fp + WORD;
        if (in_code_cache(walk, pc) ? follows_call(walk, pc, &target) && code_range_holds(stub, target)
                                    : linked)
            guess_slot(walk, guesses, slot, frame->fp, linked);
    }
}

static enum step step_stub(struct walk *walk, struct machine_frame *frame, const struct blob *blob,
                           struct guesses *guesses)
{
    struct place place;
    if (!add_frame(walk, frame->pc))
        return FAILED;
    if (frame->pc == walk->java->interpreter.call_stub_return) {
        if (!place_at(walk, frame->fp + WORD, 0, true, &place) ||
            !native_code_holds(walk->native, walk->pid, place.pc))
            return FAILED;
        walk->entry_depth = walk->depth;
        return arrive(frame, place, FROM_ELSEWHERE);
    }
    bool sized = blob->frame_size >= 2 * WORD;
    if (sized && frame->arrival != INTERRUPTED &&
        place_at(walk, frame->sp + blob->frame_size - WORD, 0, true, &place) && in_code_cache(walk, place.pc))
        return arrive(frame, place, FROM_ELSEWHERE);

    if (finish_return(walk, frame, &place))
        guess(guesses, place);
    if (frame->arrival == INTERRUPTED) {
        guess_slot(walk, guesses, frame->sp, frame->fp, false);
        guess_shuffle(walk, frame, guesses);
        guess_slot(walk, guesses, frame->sp + WORD, frame->fp, frame->fp == frame->sp);
    }
    if (sized)
        guess_slot(walk, guesses, frame->sp + blob->frame_size - WORD, 0, true);
    guesses->search = guess_callers_of;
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

static void guess_native_caller(struct walk *walk, const struct machine_frame *frame, struct guesses *guesses)
{
    if (frame->arrival == INTERRUPTED)
        guess_slot(walk, guesses, frame->sp, frame->fp, false);
    if (frame->fp - frame->sp < STUB_FRAME_WORDS_MAX * WORD * 4)
        guess_slot(walk, guesses, frame->fp + WORD, 0, true);
}

const struct machine x86_64_machine = {
    .pc = RIP,
    .sp = RSP,
    .fp = RBP,
    .sampled = 0xff01ff, /* all but the flags and the segments */
    .preserved = 1U << RBP | 1U << RBX,
    .read_registers = read_registers,
    .follows_call = follows_call,
    .step_compiled = step_compiled,
    .step_interpreted = step_interpreted,
    .step_stub = step_stub,
    .guess_native_caller = guess_native_caller,
};
