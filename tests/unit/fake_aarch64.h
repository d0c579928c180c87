/* The fake JVM, with aarch64 code in it. */
#pragma once

#include "tests/unit/fake_jvm.h"

#define LEAF AT(native)
#define FRAMED (AT(native) + 16)
#define CALL_STUB_RETURN (CODE(CALL_STUB) + 4)

#define NOP 0xd503201f
#define RET 0xd65f03c0
#define BLR_X8 0xd63f0100
#define BR_X8 0xd61f0100
#define PUSH_LINK 0xa9bf7bfd
#define POP_LINK 0xa8c17bfd
#define ALIGN_SP 0x927ced3f /* and sp, x9, #-16 */
#define B(from, to) (0x14000000 | (uint32_t)(((to) - (from)) / 4 & 0x3ffffff))
#define BL(from, to) (B(from, to) | 0x80000000)

#define PUT(memory, address, ...)                                                                            \
    memcpy((char *)(memory) + (address), (const uint32_t[]){ __VA_ARGS__ },                                  \
           sizeof((const uint32_t[]){ __VA_ARGS__ }))

/* For fake_jvm_map_native. */
extern const char aarch64_functions[];

/* The same frames as in fake_stack. */
extern const uint64_t fake_aarch64_stack[FAKE_STACK_WORDS];

void fake_aarch64_fill(struct memory *memory);
