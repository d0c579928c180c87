#include "attach/unwind/cfi_step.h"

#include <dwarf.h>

#define OPERANDS_MAX 8

struct evaluation {
    struct stack_copy *stack;
    const struct registers *registers;
    uint64_t cfa;
    uint64_t operands[OPERANDS_MAX];
    size_t depth;
};

static bool push(struct evaluation *state, uint64_t value)
{
    if (state->depth == OPERANDS_MAX)
        return false;
    state->operands[state->depth++] = value;
    return true;
}

static bool push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
    return register_is_known(state->registers, number) &&
           push(state, state->registers->values[number] + offset);
}

static bool combine(struct evaluation *state, uint8_t operation)
{
    if (state->depth < 2)
        return false;
    uint64_t right = state->operands[--state->depth], *left = &state->operands[state->depth - 1];
    if (operation == DW_OP_plus)
        *left += right;
    else if (operation == DW_OP_and)
        *left &= right;
    else if (operation == DW_OP_shl)
        *left <<= right & 63;
    else if (operation == DW_OP_ge)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return false;
    return true;
}

/* libdw decodes expressions, and leaves running them to its user. These are the operations that compilers,
 * linkers and signal trampolines put into call frame information. */
static bool apply(struct evaluation *state, const Dwarf_Op *op)
{
    uint64_t *top = state->depth ? &state->operands[state->depth - 1] : NULL;
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(state, (uint64_t)op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(state, (uint64_t)op->atom - DW_OP_breg0, op->number);
    switch (op->atom) {
    case DW_OP_bregx:
        return push_register(state, op->number, op->number2);
    case DW_OP_regx:
        return push_register(state, op->number, 0);
    case DW_OP_call_frame_cfa:
        return push(state, state->cfa);
    case DW_OP_plus_uconst:
        return push(state, op->number) && combine(state, DW_OP_plus);
    case DW_OP_deref:
        return top && stack_read(state->stack, *top, top);
    case DW_OP_stack_value:
        return true;
    default:
        return combine(state, op->atom);
    }
}

static bool evaluate(struct evaluation *state, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    state->depth = 0;
    for (size_t i = 0; i < count; i++)
        if (!apply(state, &ops[i]))
            return false;
    *result = state->depth ? state->operands[state->depth - 1] : 0;
    return state->depth > 0;
}

enum recovery { LOST, UNDEFINED, UNCHANGED, RECOVERED };

static enum recovery recover(struct evaluation *state, Dwarf_Frame *rule, int number, uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(rule, number, room, &ops, &count) != 0)
        return LOST;
    if (count == 0)
        return ops ? UNDEFINED : UNCHANGED;
    if (!evaluate(state, ops, count, value))
        return LOST;
    if (ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx)
        return RECOVERED;
    /* In an epilogue the rule still names a slot that has been popped, back into the register. */
    if (*value < state->stack->start)
        return UNCHANGED;
    return stack_read(state->stack, *value, value) ? RECOVERED : LOST;
}

enum cfi_result cfi_step(Dwarf_Frame *rule, struct stack_copy *stack, uint32_t preserved,
                         struct registers *registers, uint64_t *cfa, uint64_t *return_address)
{
    struct evaluation state = { .stack = stack, .registers = registers };
    bool is_signal;
    int return_register = dwarf_frame_info(rule, NULL, NULL, &is_signal);
    Dwarf_Op *ops;
    size_t count;
    if (return_register < 0 || dwarf_frame_cfa(rule, &ops, &count) != 0 || !evaluate(&state, ops, count, cfa))
        return CFI_FAILED;
    state.cfa = *cfa;
    enum recovery found = recover(&state, rule, return_register, return_address);
    if (found == UNCHANGED && register_is_known(registers, (unsigned)return_register))
        *return_address = registers->values[return_register];
    else if (found != RECOVERED)
        return found == UNDEFINED ? CFI_OUTERMOST : CFI_FAILED;

    struct registers caller;
    caller.known = 0;
    for (uint64_t left = is_signal ? registers->known | preserved | 0xffff : preserved; left;
         left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctzll(left);
        uint64_t value;
        found = recover(&state, rule, (int)number, &value);
        if (found == RECOVERED)
            register_set(&caller, number, value);
        else if (found != LOST && register_is_known(registers, number))
            register_set(&caller, number, registers->values[number]);
    }
    registers->known = 0;
    for (uint64_t left = caller.known; left; left &= left - 1)
        register_set(registers, (unsigned)__builtin_ctzll(left), caller.values[__builtin_ctzll(left)]);
    return is_signal ? CFI_INTERRUPTED : CFI_CALLER;
}

/* libdw gives "saved at CFA + N" as these two operations. */
static bool abridge_register(Dwarf_Frame *rule, int number, int16_t *slot)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_register(rule, number, room, &ops, &count) != 0)
        return false;
    bool is_saved = count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst;
    *slot = (int16_t)(is_saved ? ops[1].number : 0);
    return count == 0 || (*slot != 0 && *slot == (int64_t)ops[1].number);
}

static bool is_unchanged(Dwarf_Frame *rule, int number)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    return dwarf_frame_register(rule, number, room, &ops, &count) == 0 && count == 0 && !ops;
}

bool cfi_abridge(Dwarf_Frame *rule, uint32_t preserved, struct brief_rule *brief)
{
    bool is_signal;
    int return_register = dwarf_frame_info(rule, NULL, NULL, &is_signal);
    Dwarf_Op *cfa;
    size_t count;
    if (return_register < 0 || is_signal || __builtin_popcount(preserved) >= BRIEF_RULE_SLOTS ||
        dwarf_frame_cfa(rule, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= REGISTER_COUNT || cfa->number2 > INT32_MAX)
        return false;
    *brief = (struct brief_rule){ (int32_t)cfa->number2, (uint8_t)cfa->number };
    if (return_register < REGISTER_COUNT && is_unchanged(rule, return_register))
        brief->link_register = (uint8_t)return_register;
    int16_t *slot = brief->slots;
    bool fits = abridge_register(rule, return_register, slot++);
    for (uint32_t left = preserved; fits && left; left &= left - 1)
        fits = abridge_register(rule, __builtin_ctz(left), slot++);
    return fits;
}

enum cfi_result cfi_step_briefly(const struct brief_rule *rule, struct stack_copy *stack, uint32_t preserved,
                                 struct registers *registers, uint64_t *cfa, uint64_t *return_address)
{
    if (!register_is_known(registers, rule->cfa_register))
        return CFI_FAILED;
    *cfa = registers->values[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    const int16_t *slot = rule->slots;
    if (*slot == 0 && !rule->link_register)
        return CFI_OUTERMOST;
    *return_address = registers->values[rule->link_register];
    if (rule->link_register ? !register_is_known(registers, rule->link_register)
                            : !stack_read(stack, *cfa + (uint64_t)*slot, return_address))
        return CFI_FAILED;
    registers->known &= preserved;
    for (uint32_t left = preserved; left; left &= left - 1) {
        unsigned number = (unsigned)__builtin_ctz(left);
        uint64_t address = *cfa + (uint64_t) * ++slot, value;
        if (*slot == 0 || address < stack->start) /* the latter in an epilogue, as above */
            continue;
        register_forget(registers, number);
        if (stack_read(stack, address, &value))
            register_set(registers, number, value);
    }
    return CFI_CALLER;
}
