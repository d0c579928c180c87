#include "attach/unwind/aarch64_dry_run.h"

#define WINDOW_INSTRUCTIONS 32
#define BRANCH_BITS 10
#define SAVED_MAX 32

/* A run must not end between the removal of a frame and its return. */
#define EPILOGUE_STEPS 16

/* In most operands, number 31 means zero and not sp. */
#define ZERO 31

/* The others cannot lead to a caller: the pc of an exception, the sender's sp, and x19 and up. */
#define WORTH_SAVING (1U << 3 | 1U << 13 | 0x1fU << 19 | 1U << X_FP | 1U << X_LR)
#define KEPT_BY_CALLS (0x7ffU << 19 | 1U << X_SP)

/* Not an end: the run goes on. */
#define GOES_ON ((enum arm_end)(ARM_LINKS + 1))

/* String.indexOf loops for long below a table that it has put on the stack. */
static const unsigned step_limits[] = {
    [ARM_METHOD] = 160, [ARM_BYTECODE] = 32, [ARM_METHOD_ENTRY] = 256, [ARM_STUB] = 2048
};

struct runner {
    struct arm_run *run;
    struct walk *walk;
    uint64_t first_sp, next_pc;
    unsigned steps_left;
    uint64_t window_start; /* 0 while the window is empty */
    uint32_t window[WINDOW_INSTRUCTIONS];
    uint8_t branches_met[(1 << BRANCH_BITS) / 8];
    size_t saved_count;
    struct {
        uint64_t address, value;
    } saved[SAVED_MAX];
};

static uint32_t fetch(struct runner *runner, uint64_t pc)
{
    if (!runner->window_start || pc - runner->window_start >= sizeof(runner->window)) {
        runner->window_start = pc - pc % sizeof(runner->window);
        if (!read_code(runner->walk, runner->window_start, (uint8_t *)runner->window, sizeof(runner->window)))
            return 0;
    }
    return runner->window[(pc - runner->window_start) / INSTRUCTION];
}

static void assign(struct arm_run *run, unsigned number, uint64_t value, bool is_known)
{
    if (is_known)
        register_set(&run->registers, number, value);
    else
        register_forget(&run->registers, number);
}

static void assign_unless_zero(struct arm_run *run, unsigned number, uint64_t value, bool is_known)
{
    if (number != ZERO)
        assign(run, number, value, is_known);
}

static bool value_of(const struct arm_run *run, unsigned number, uint64_t *value)
{
    bool is_known = register_is_known(&run->registers, number);
    *value = is_known ? run->registers.values[number] : 0;
    return is_known;
}

static void add_to(struct arm_run *run, unsigned to, unsigned from, uint64_t addend, bool is_known)
{
    uint64_t value;
    is_known &= value_of(run, from, &value);
    assign(run, to, value + addend, is_known);
}

/* An unknown value leaves the old word: a stub that replaces its return address goes to the same frame. */
static void store(struct runner *runner, uint64_t address, unsigned from)
{
    if (!(WORTH_SAVING >> from & 1) || !register_is_known(&runner->run->registers, from))
        return;
    size_t i = runner->saved_count++ % SAVED_MAX;
    runner->saved[i].address = address;
    runner->saved[i].value = runner->run->registers.values[from];
}

static void load(struct runner *runner, unsigned to, uint64_t address)
{
    for (size_t age = 1; age <= runner->saved_count && age <= SAVED_MAX; age++) {
        size_t i = (runner->saved_count - age) % SAVED_MAX;
        if (runner->saved[i].address == address) {
            assign_unless_zero(runner->run, to, runner->saved[i].value, true);
            return;
        }
    }
    uint64_t value = 0;
    bool is_known = address >= runner->first_sp && stack_read(&runner->walk->stack, address, &value);
    assign_unless_zero(runner->run, to, value, is_known);
    runner->run->has_loaded_link |= to == X_LR && is_known;
}

/* As the instructions encode it. */
enum indexing { POST_INDEXED = 1, PRE_INDEXED = 3 };

/* A load or store of one register, or of two. */
struct transfer {
    unsigned count, indexing;
    uint64_t offset;
    bool is_load, is_of_words, is_of_vectors;
};

static struct transfer decode_transfer(uint32_t instruction)
{
    unsigned size = field_of(instruction, 30, 2), is_vector = field_of(instruction, 26, 1);
    if (field_of(instruction, 27, 3) == 5)
        return (struct transfer){ 2,
                                  field_of(instruction, 23, 2),
                                  signed_field_of(instruction, 15, 7) << (2 + (is_vector ? size : size / 2)),
                                  field_of(instruction, 22, 1),
                                  size == 2,
                                  is_vector };
    struct transfer one = { 1, .is_load = field_of(instruction, 22, 2), size == 3, is_vector };
    if (field_of(instruction, 24, 1)) {
        one.offset = (uint64_t)field_of(instruction, 10, 12) << size;
    } else if (field_of(instruction, 21, 1)) { /* indexed by a register, or atomic */
        one.is_load |= field_of(instruction, 10, 2) == 0;
        one.is_of_words = false;
    } else {
        one.indexing = field_of(instruction, 10, 2);
        one.offset = signed_field_of(instruction, 12, 9);
    }
    return one;
}

static enum arm_end run_transfer(struct runner *runner, uint32_t instruction)
{
    struct arm_run *run = runner->run;
    struct transfer transfer = decode_transfer(instruction);
    unsigned base = field_of(instruction, 5, 5);
    if (base == X_FP && run->code == ARM_BYTECODE)
        return ARM_STAYS;
    uint64_t address;
    bool is_on_stack =
        value_of(run, base, &address) && (base == X_SP || base == X_FP) && transfer.is_of_words;
    address += transfer.indexing == POST_INDEXED ? 0 : transfer.offset;
    if (transfer.indexing == POST_INDEXED || transfer.indexing == PRE_INDEXED)
        add_to(run, base, base, transfer.offset, true);
    for (unsigned i = 0; i < transfer.count && !transfer.is_of_vectors; i++, address += WORD) {
        unsigned number = field_of(instruction, 10 * i, 5);
        if (is_on_stack && transfer.is_load)
            load(runner, number, address);
        else if (is_on_stack)
            store(runner, address, number);
        else if (transfer.is_load)
            assign_unless_zero(run, number, 0, false);
    }
    return GOES_ON;
}

/* ld1 and st1, with which the vector registers are pushed and popped. */
static void move_base_of_vectors(struct arm_run *run, uint32_t instruction)
{
    static const uint8_t counts[16] = { [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2 };
    unsigned base = field_of(instruction, 5, 5), index = field_of(instruction, 16, 5);
    uint64_t step = (uint64_t)counts[field_of(instruction, 12, 4)] << (3 + field_of(instruction, 30, 1));
    bool is_known = index == ZERO || value_of(run, index, &step);
    add_to(run, base, base, step, is_known);
}

static void move_wide(struct arm_run *run, uint32_t instruction)
{
    enum { MOVN = 0, MOVK = 3 };
    unsigned to = field_of(instruction, 0, 5), shift = 16 * field_of(instruction, 21, 2),
             kind = field_of(instruction, 29, 2);
    uint64_t value = (uint64_t)field_of(instruction, 5, 16) << shift, old = 0;
    bool is_known = field_of(instruction, 31, 1) && (kind != MOVK || value_of(run, to, &old));
    assign_unless_zero(run, to, kind == MOVN ? ~value : value | (old & ~((uint64_t)0xffff << shift)),
                       is_known);
}

static enum arm_end add_or_subtract(struct arm_run *run, uint32_t instruction, uint64_t amount, bool is_known)
{
    unsigned to = field_of(instruction, 0, 5), from = field_of(instruction, 5, 5);
    if (run->code == ARM_BYTECODE && from == X_FP)
        return ARM_STAYS;
    if (run->code == ARM_METHOD_ENTRY && links_interpreted_frame(instruction))
        return ARM_LINKS;
    if (to != ZERO || !field_of(instruction, 29, 1)) /* otherwise it only compares */
        add_to(run, to, from, field_of(instruction, 30, 1) ? -amount : amount,
               is_known && field_of(instruction, 31, 1));
    return GOES_ON;
}

static enum arm_end calculate(struct arm_run *run, uint32_t instruction)
{
    enum { UXTX = 3 };
    unsigned to = field_of(instruction, 0, 5), second = field_of(instruction, 16, 5);
    uint64_t value = 0;
    if (field_of(instruction, 23, 6) == 0x22) /* with a constant */
        return add_or_subtract(run, instruction,
                               (uint64_t)field_of(instruction, 10, 12) << 12 * field_of(instruction, 22, 1),
                               true);
    if (field_of(instruction, 21, 8) == 0x59) { /* with an extended register, which is the form for sp */
        bool is_known =
            second != ZERO && value_of(run, second, &value) && field_of(instruction, 13, 2) == UXTX;
        return add_or_subtract(run, instruction, value << field_of(instruction, 10, 3), is_known);
    }
    if (field_of(instruction, 24, 5) == 0x10) { /* adr, adrp */
        unsigned shift = 12 * field_of(instruction, 31, 1);
        value =
            (run->pc >> shift) + (signed_field_of(instruction, 5, 19) << 2 | field_of(instruction, 29, 2));
        assign_unless_zero(run, to, value << shift, true);
    } else if (field_of(instruction, 23, 6) == 0x25) {
        move_wide(run, instruction);
    } else if (aligns_sp(instruction)) {
        bool is_known = value_of(run, field_of(instruction, 5, 5), &value);
        assign(run, X_SP, value - value % (2 * WORD), is_known);
    } else {
        bool is_known = (instruction & 0xffe0ffe0) == 0xaa0003e0 && second != ZERO &&
                        value_of(run, second, &value); /* mov */
        assign_unless_zero(run, to, value, is_known);
    }
    return GOES_ON;
}

static enum arm_end jump(struct runner *runner, uint64_t target, unsigned number)
{
    struct arm_run *run = runner->run;
    runner->next_pc = run->target = target;
    run->jump_register = number;
    /* In the interpreter, a register holds the next bytecode's code or another method's. */
    bool is_within = number == X_PC || run->code == ARM_METHOD || run->code == ARM_STUB;
    return is_within && code_range_holds(run->range, target) ? GOES_ON : ARM_JUMPS;
}

/* A branch goes the other way each time, so that every loop ends. */
static enum arm_end branch(struct runner *runner, uint64_t words)
{
    size_t bit = hash_slot(runner->run->pc, BRANCH_BITS);
    bool was_met = runner->branches_met[bit / 8] >> bit % 8 & 1;
    runner->branches_met[bit / 8] ^= (uint8_t)(1 << bit % 8);
    if (was_met != (runner->run->takes_branches && (int64_t)words > 0))
        return jump(runner, runner->run->pc + words * INSTRUCTION, X_PC);
    return GOES_ON;
}

/* What follows a call that never returns is another path's code. That does no harm: it starts with the same
 * frame, or needs the link register, which the call has cost us. */
static enum arm_end transfer_control(struct runner *runner, uint32_t instruction)
{
    struct arm_run *run = runner->run;
    unsigned number = field_of(instruction, 5, 5), form = instruction & 0xfffffc1f;
    uint64_t target;
    if (field_of(instruction, 26, 6) == 0x25 || form == 0xd63f0000) { /* bl, blr */
        run->registers.known &= KEPT_BY_CALLS;
        run->has_loaded_link = false;
        return GOES_ON;
    }
    if (field_of(instruction, 26, 6) == 0x05) /* b */
        return jump(runner, run->pc + signed_field_of(instruction, 0, 26) * INSTRUCTION, X_PC);
    if (field_of(instruction, 24, 8) == 0x54 || field_of(instruction, 25, 6) == 0x1a) /* b.cond, cbz, cbnz */
        return branch(runner, signed_field_of(instruction, 5, 19));
    if (field_of(instruction, 25, 6) == 0x1b) /* tbz, tbnz */
        return branch(runner, signed_field_of(instruction, 5, 14));
    if (form == 0xd61f0000) { /* br */
        value_of(run, number, &target);
        return jump(runner, target & runner->walk->address_mask, number);
    }
    if (form == 0xd65f0000) { /* ret */
        value_of(run, number, &target);
        run->target = target & runner->walk->address_mask;
        return ARM_RETURNS;
    }
    return field_of(instruction, 24, 8) == 0xd5 ? GOES_ON : ARM_STAYS; /* hints and barriers; or traps */
}

static enum arm_end execute(struct runner *runner, uint32_t instruction)
{
    unsigned group = field_of(instruction, 25, 4);
    if (group == 0)
        return ARM_STAYS;
    if (group >> 1 == 5)
        return transfer_control(runner, instruction);
    if (group >> 1 == 4 || (group & 7) == 5)
        return calculate(runner->run, instruction);
    if ((group & 5) != 4) /* of vectors and floating-point numbers */
        return GOES_ON;
    if (field_of(instruction, 29, 1))
        return run_transfer(runner, instruction);
    if ((instruction & 0xbfa00000) == 0x0c800000)
        move_base_of_vectors(runner->run, instruction);
    else if (!field_of(instruction, 26, 1)) /* a literal, or an exclusive access */
        assign_unless_zero(runner->run, field_of(instruction, 0, 5), 0, false);
    return GOES_ON;
}

enum arm_end arm_run(struct arm_run *run, struct walk *walk, const struct machine_frame *frame)
{
    struct runner runner = { run, walk, frame->sp, frame->pc, step_limits[run->code] };
    run->registers = frame->registers;
    register_set(&run->registers, X_SP, frame->sp);
    register_set(&run->registers, X_FP, frame->fp);
    run->highest_sp = frame->sp;
    run->has_loaded_link = false;

    enum arm_end end = GOES_ON;
    for (unsigned step = 0; end == GOES_ON; step++) {
        if (runner.steps_left-- == 0 || step == step_limits[ARM_STUB])
            return ARM_STAYS;
        run->pc = runner.next_pc;
        runner.next_pc += INSTRUCTION;
        end = execute(&runner, fetch(&runner, run->pc));
        if (register_is_known(&run->registers, X_SP) && run->registers.values[X_SP] > run->highest_sp) {
            run->highest_sp = run->registers.values[X_SP];
            runner.steps_left += EPILOGUE_STEPS;
        }
    }
    return end;
}
