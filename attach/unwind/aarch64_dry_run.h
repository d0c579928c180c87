/* Follows aarch64 code from a frame's pc, to see what it will do to the stack and the link register.
 * Whichever way a branch goes, the code leaves those alike, so one path is enough. */
#pragma once

#include "attach/unwind/machine.h"

#define INSTRUCTION 4U

/* By DWARF number, which is also perf's. */
enum {
    X_SCRATCH1 = 8,
    X_SCRATCH2 = 9,
    X_METHOD = 12,
    X_BYTECODE = 22,
    X_FP = 29,
    X_LR = 30,
    X_SP = 31,
    X_PC = 32
};

enum arm_end {
    ARM_STAYS,   /* at a sign that the frame is in use, at what it cannot follow, or out of steps */
    ARM_RETURNS, /* to target */
    ARM_JUMPS,   /* out of the code: to target, which is 0 if it is unknown */
    ARM_LINKS,   /* just before an entry of the interpreter sets its frame pointer */
};

/* What the code is, which says where a run may stop. */
enum arm_code { ARM_METHOD, ARM_BYTECODE, ARM_METHOD_ENTRY, ARM_STUB };

struct arm_run {
    /* Set these, and leave the rest to the run. */
    enum arm_code code;
    struct code_range range;
    bool takes_branches; /* forwards, the first time that it meets each */

    struct registers registers;
    uint64_t pc, target;    /* of the last instruction */
    unsigned jump_register; /* X_PC if the instruction holds its target */
    uint64_t highest_sp;
    bool has_loaded_link; /* from the stack as it was */
};

enum arm_end arm_run(struct arm_run *run, struct walk *walk, const struct machine_frame *frame);

/* 0, which is no instruction, if it cannot be read. */
static inline uint32_t instruction_at(const struct walk *walk, uint64_t pc)
{
    uint32_t instruction;
    return pc % INSTRUCTION == 0 && read_code(walk, pc, (uint8_t *)&instruction, INSTRUCTION) ? instruction
                                                                                              : 0;
}

static inline unsigned field_of(uint32_t instruction, unsigned low, unsigned bits)
{
    return instruction >> low & ((1U << bits) - 1);
}

/* In two's complement, so that it can be added to an address. */
static inline uint64_t signed_field_of(uint32_t instruction, unsigned low, unsigned bits)
{
    uint64_t sign = (uint64_t)1 << (bits - 1);
    return (field_of(instruction, low, bits) ^ sign) - sign;
}

/* add x29, sp, #N. Stubs link with an N of 0. */
static inline bool links_interpreted_frame(uint32_t instruction)
{
    return (instruction & 0xffc003ff) == 0x910003fd && field_of(instruction, 10, 12) != 0;
}

/* and sp, xN, #-16 */
static inline bool aligns_sp(uint32_t instruction)
{
    return (instruction & 0xfffffc1f) == 0x927cec1f;
}
