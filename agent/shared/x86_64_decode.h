/* Takes an x86-64 instruction apart, far enough to tell its length and its operands. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* By DWARF number. */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R10 = 10, R12 = 12, R13, RIP = 16, NO_REGISTER };

/* Decoding reads no more than this, even of bytes that are no instruction. */
#define INSTRUCTION_BYTES 32

#define ESCAPED 0x100 /* added to the opcodes that follow 0f */
#define VECTOR 0x200  /* stands for all in the other maps, and with a VEX or EVEX prefix */

struct instruction {
    unsigned opcode, length;
    bool is_wide;    /* works on 64 bits */
    bool has_memory; /* rm is then the base of an address, or NO_REGISTER */
    bool has_index;
    unsigned reg, rm;   /* without a ModRM byte, rm is the register in the opcode */
    unsigned extension; /* the reg field as part of the opcode */
    int32_t displacement;
    int64_t immediate;
};

/* False if these bytes are no instruction that HotSpot generates. */
bool x86_64_decode(const uint8_t bytes[INSTRUCTION_BYTES], struct instruction *instruction);
