#include "attach/unwind/x86_64_dry_run.h"

/* Java code that is about to leave its frame, or to pop what it has pushed, moves rsp within a few steps. */
#define QUIET_STEPS_MAX 12
#define SAVED_SP_DISTANCE_MAX 80
#define STEPS_MAX 1024
#define BRANCH_BITS 10
#define WINDOW_SIZE 128

#define KEPT_BY_CALLS (1U << RSP | 1U << RBP | 1U << RBX | 0xfU << R12)

/* Not an end: the run goes on. */
#define GOES_ON ((enum dry_end)(DRY_JUMPS + 1))

struct runner {
    struct dry_run *run;
    struct walk *walk;
    uint64_t pc;
    uint64_t window_start; /* 0 while the window is empty */
    uint8_t window[WINDOW_SIZE];
    uint8_t branches_met[(1 << BRANCH_BITS) / 8];
};

static bool fetch(struct runner *runner, struct instruction *instruction)
{
    if (!runner->window_start || runner->pc - runner->window_start > WINDOW_SIZE - INSTRUCTION_BYTES) {
        runner->window_start = runner->pc;
        if (!read_code(runner->walk, runner->pc, runner->window, WINDOW_SIZE))
            return false;
    }
    return x86_64_decode(runner->window + (runner->pc - runner->window_start), instruction);
}

static void assign(struct dry_run *run, unsigned number, uint64_t value, bool is_known)
{
    if (is_known && number < NO_REGISTER)
        register_set(&run->registers, number, value);
    else
        register_forget(&run->registers, number);
}

static void forget(struct dry_run *run, unsigned number)
{
    register_forget(&run->registers, number);
}

static void copy(struct dry_run *run, unsigned to, unsigned from, int64_t addend)
{
    bool is_known = register_is_known(&run->registers, from);
    assign(run, to, is_known ? run->registers.values[from] + (uint64_t)addend : 0, is_known);
}

bool dry_run_read(const struct dry_run *run, struct walk *walk, uint64_t address, uint64_t *value)
{
    for (size_t age = 1; age <= run->push_count && age <= DRY_PUSHES_MAX; age++) {
        size_t i = (run->push_count - age) % DRY_PUSHES_MAX;
        if (run->pushes[i].address == address) {
            *value = run->pushes[i].value;
            return run->pushes[i].is_known;
        }
    }
    return stack_read(&walk->stack, address, value);
}

static void store(struct dry_run *run, uint64_t address, unsigned from)
{
    size_t i = run->push_count++ % DRY_PUSHES_MAX;
    run->pushes[i].address = address;
    run->pushes[i].is_known = register_is_known(&run->registers, from);
    run->pushes[i].value = run->pushes[i].is_known ? run->registers.values[from] : 0;
}

static void push(struct dry_run *run, unsigned from)
{
    if (register_is_known(&run->registers, RSP))
        store(run, run->registers.values[RSP] - WORD, from);
    run->registers.values[RSP] -= WORD;
}

static void load(struct runner *runner, unsigned to, uint64_t address)
{
    uint64_t value = 0;
    bool is_known = dry_run_read(runner->run, runner->walk, address, &value);
    assign(runner->run, to, value, is_known);
}

static void pop(struct runner *runner, unsigned to)
{
    struct registers *registers = &runner->run->registers;
    bool has_sp = register_is_known(registers, RSP);
    registers->values[RSP] += WORD;
    load(runner, to, registers->values[RSP] - WORD);
    if (!has_sp)
        forget(runner->run, to);
    if (register_is_known(registers, to) && in_code_cache(runner->walk, registers->values[to]))
        runner->run->last_popped = registers->values[to];
}

static bool stack_operand(const struct dry_run *run, const struct instruction *instruction, uint64_t *address)
{
    if (!instruction->is_wide || instruction->has_index ||
        (instruction->rm != RSP && instruction->rm != RBP) ||
        !register_is_known(&run->registers, instruction->rm))
        return false;
    *address = run->registers.values[instruction->rm] + (uint64_t)(int64_t)instruction->displacement;
    return true;
}

static enum dry_end move(struct runner *runner, const struct instruction *instruction)
{
    struct dry_run *run = runner->run;
    bool is_load = instruction->opcode == 0x8b;
    unsigned to = is_load ? instruction->reg : instruction->rm,
             from = is_load ? instruction->rm : instruction->reg;
    uint64_t address;
    if (!instruction->has_memory) {
        if (to == RBP && from == RSP && run->code == IN_METHOD_ENTRY)
            return DRY_LINKS;
        copy(run, to, instruction->is_wide ? from : NO_REGISTER, 0);
    } else if (!stack_operand(run, instruction, &address)) {
        forget(run, is_load ? to : NO_REGISTER);
    } else if (is_load) {
        load(runner, to, address);
    } else if (register_is_known(&run->registers, from)) {
        /* Otherwise the old word stays: a stub that replaces its return address goes to the same frame. */
        store(run, address, from);
    }
    return GOES_ON;
}

static void calculate(struct dry_run *run, const struct instruction *instruction)
{
    enum { ADD = 0, AND = 4, SUB = 5, CMP = 7 };
    unsigned operation = instruction->extension, number = instruction->rm;
    if (instruction->has_memory || operation == CMP)
        return;
    if (instruction->is_wide && (operation == ADD || operation == SUB))
        copy(run, number, number, operation == ADD ? instruction->immediate : -instruction->immediate);
    else if (instruction->is_wide && operation == AND && register_is_known(&run->registers, number))
        run->registers.values[number] &= (uint64_t)instruction->immediate;
    else
        forget(run, number);
}

/* The register that any other integer instruction writes, as far as its operands show. */
static unsigned written_register(const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode, rm = instruction->has_memory ? NO_REGISTER : instruction->rm;
    if (opcode < 0x38)
        return opcode & 4 ? RAX : opcode & 2 ? instruction->reg : rm;
    if ((opcode >= 0xb8 && opcode <= 0xc1) || opcode == 0xc7 || (opcode >= 0xd0 && opcode <= 0xd3) ||
        (opcode == 0xf7 && (instruction->extension == 2 || instruction->extension == 3)))
        return rm;
    /* JDK 8 has a `cmov rsp, rbp` for method handles, where the two are equal. */
    if (opcode >> 4 == (ESCAPED + 0x40) >> 4)
        return instruction->reg == RSP ? NO_REGISTER : instruction->reg;
    bool widens = opcode == 0x63 || (opcode & ~9U) == ESCAPED + 0xb6;
    return widens || opcode == 0x69 || opcode == 0x6b || opcode == ESCAPED + 0xaf ? instruction->reg
                                                                                  : NO_REGISTER;
}

static enum dry_end jump(struct runner *runner, uint64_t target)
{
    struct dry_run *run = runner->run;
    runner->pc = target;
    if (code_range_holds(run->range, target))
        return GOES_ON;
    const struct blob *blob =
        run->follows_jumps ? blob_mirror_find(&runner->walk->java->blobs, target) : NULL;
    if (blob && !blob->is_method && (blob->role == BLOB_PLAIN || blob->role == BLOB_FRAMED_STUB)) {
        run->range = (struct code_range){ blob->code, blob->code_end };
        return GOES_ON;
    }
    run->target = target;
    return DRY_JUMPS;
}

/* A branch goes the other way each time, so that every loop ends. */
static enum dry_end branch(struct runner *runner, int64_t distance)
{
    size_t bit = hash_slot(runner->pc, BRANCH_BITS);
    bool was_met = runner->branches_met[bit / 8] >> bit % 8 & 1;
    runner->branches_met[bit / 8] ^= (uint8_t)(1 << bit % 8);
    if (was_met != (runner->run->takes_branches && distance > 0))
        return jump(runner, runner->pc + (uint64_t)distance);
    return GOES_ON;
}

/* In Java code, what follows a call that never returns belongs to another path. One that has had words pushed
 * for it does return. */
static enum dry_end call(struct runner *runner)
{
    struct dry_run *run = runner->run;
    struct instruction next;
    run->registers.known &= KEPT_BY_CALLS;
    if (run->code == IN_STUB || run->code == IN_METHOD_ENTRY)
        return GOES_ON;
    bool pops = fetch(runner, &next) && (next.opcode >> 3 == 0x58 >> 3 ||
                                         (next.opcode == 0x83 && next.rm == RSP && !next.has_memory));
    return pops || run->registers.values[RSP] < run->highest_sp ? GOES_ON : DRY_STAYS;
}

static enum dry_end run_group_five(struct runner *runner, const struct instruction *instruction)
{
    enum { CALL = 2, JMP = 4, PUSH = 6 };
    struct dry_run *run = runner->run;
    unsigned operand = instruction->has_memory ? NO_REGISTER : instruction->rm;
    switch (instruction->extension) {
    case CALL:
        return call(runner);
    case JMP:
        if (operand == R10 && register_is_known(&run->registers, R10)) /* a far jump */
            return jump(runner, run->registers.values[R10]);
        run->jump_register = operand;
        run->target = register_is_known(&run->registers, operand) ? run->registers.values[operand] : 0;
        return instruction->has_index ? DRY_STAYS : DRY_JUMPS; /* a table: a switch, or the next bytecode */
    case PUSH:
        push(run, operand);
        return GOES_ON;
    default:
        forget(run, operand);
        return GOES_ON;
    }
}

static enum dry_end execute(struct runner *runner, const struct instruction *instruction)
{
    struct dry_run *run = runner->run;
    unsigned opcode = instruction->opcode;
    if (run->code == IN_BYTECODE && (opcode == 0xc9 || (instruction->has_memory && instruction->rm == RBP)))
        return DRY_STAYS;
    if (opcode >> 4 == 0x7 || opcode >> 4 == (ESCAPED + 0x80) >> 4)
        return branch(runner, instruction->immediate);
    switch (opcode >> 3 == 0x50 >> 3 || opcode >> 3 == 0x58 >> 3 ? opcode & ~7U : opcode) {
    case 0x50:
        push(run, instruction->rm);
        break;
    case 0x68: /* push NUMBER */
    case 0x6a:
    case 0x9c: /* pushf */
        push(run, NO_REGISTER);
        break;
    case 0x58:
        pop(runner, instruction->rm);
        break;
    case 0x8f: /* pop MEMORY */
    case 0x9d: /* popf */
        run->registers.values[RSP] += WORD;
        break;
    case 0xc9: /* leave */
        copy(run, RSP, RBP, 0);
        pop(runner, RBP);
        break;
    case 0x89:
    case 0x8b:
        return move(runner, instruction);
    case 0x8d: /* lea */
        copy(run, instruction->reg,
             instruction->is_wide && !instruction->has_index ? instruction->rm : NO_REGISTER,
             instruction->displacement);
        break;
    case 0x81:
    case 0x83:
        calculate(run, instruction);
        break;
    case 0xc3:
        return DRY_RETURNS;
    case 0xe8:
        return call(runner);
    case 0xe9:
    case 0xeb:
        return jump(runner, runner->pc + (uint64_t)instruction->immediate);
    case 0xff:
        return run_group_five(runner, instruction);
    default:
        if (opcode >> 3 == 0xb8 >> 3 && instruction->is_wide) /* how far jumps get their target */
            assign(run, instruction->rm, (uint64_t)instruction->immediate, true);
        else
            forget(run, written_register(instruction));
    }
    return GOES_ON;
}

/* String.indexOf pushes a few words and then the sp that it had, and loops for long before it pops that. */
static bool may_restore_sp(const struct dry_run *run, struct walk *walk)
{
    uint64_t sp = run->registers.values[RSP], top;
    return run->code == IN_METHOD && dry_run_read(run, walk, sp, &top) && top - sp <= SAVED_SP_DISTANCE_MAX;
}

enum dry_end dry_run(struct dry_run *run, struct walk *walk, const struct machine_frame *frame)
{
    struct runner runner = { run, walk, frame->pc };
    struct registers *registers = &run->registers;
    *registers = frame->registers;
    register_set(registers, RSP, frame->sp);
    register_set(registers, RBP, frame->fp);
    run->jump_register = NO_REGISTER;
    run->highest_sp = frame->sp;
    run->target = run->last_popped = run->push_count = 0;

    enum dry_end end = GOES_ON;
    bool is_java = run->code == IN_METHOD || run->code == IN_BYTECODE;
    for (unsigned step = 0, quiet = 0; end == GOES_ON; step++) {
        struct instruction instruction;
        if (step == STEPS_MAX || !fetch(&runner, &instruction))
            return DRY_LOST;
        runner.pc += instruction.length;
        end = execute(&runner, &instruction);
        if (register_is_known(registers, RSP) && registers->values[RSP] > run->highest_sp)
            run->highest_sp = registers->values[RSP];
        /* Spills and restores use rsp too, and a long run of them can come before the pop. */
        bool uses_sp = instruction.rm == RSP || instruction.opcode >> 4 == 0x5;
        quiet = uses_sp ? 0 : quiet + 1;
        if (end == GOES_ON && is_java && quiet >= QUIET_STEPS_MAX && !may_restore_sp(run, walk))
            return DRY_STAYS;
    }
    return end;
}
