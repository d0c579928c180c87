/* What an instruction of a compiled method does to the flow of control, on each machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum instruction_set { X86_64_CODE, AARCH64_CODE };

#ifdef __aarch64__
#define OWN_INSTRUCTION_SET AARCH64_CODE
#else
#define OWN_INSTRUCTION_SET X86_64_CODE
#endif

struct machine_code {
    const uint8_t *bytes;
    uint64_t address; /* in the JVM */
    uint32_t size;
    enum instruction_set set;
};

enum effect {
    EFFECT_NONE,
    EFFECT_PADDING,
    EFFECT_TRAP_REQUEST, /* loads the argument with which C2 asks for an uncommon trap */
    EFFECT_THROW,        /* loads its own address, with which C1 tells where an exception is thrown */
    EFFECT_POLL,         /* for a safepoint */
    EFFECT_CALL,         /* of a kind that can be a safepoint */
    EFFECT_BRANCH,       /* to the target, or to the next instruction */
    EFFECT_JUMP,
    EFFECT_LEAVE, /* a return, or a jump by a register */
    EFFECT_HALT,
    EFFECT_UNKNOWN,
};

struct instruction_effect {
    enum effect effect;
    uint32_t length;
    int64_t target; /* an offset, which can lie outside the code */
};

/* Describes the instruction at offset, which is below code->size. Reads nothing outside the code. */
struct instruction_effect instruction_effect_at(const struct machine_code *code, uint32_t offset);

/* Whether a direct call ends at offset, which is at most code->size. */
bool follows_direct_call(const struct machine_code *code, uint32_t offset);
