#include "tests/unit/fake_aarch64.h"

/* A leaf, a function with a frame, a signal's trampoline without any rule, and the start of a thread. */
__asm__(".pushsection .text\n"
        ".balign 16\n.globl aarch64_functions\naarch64_functions:\n"
        ".cfi_startproc simple\n.cfi_return_column 30\n.cfi_def_cfa 31, 0\n.cfi_same_value 30\n.skip "
        "16\n.cfi_endproc\n"
        ".cfi_startproc simple\n.cfi_return_column 30\n.cfi_def_cfa 31, 16\n.cfi_offset 29, -16\n.cfi_offset "
        "30, -8\n"
        ".skip 16\n.cfi_endproc\n"
        ".skip 16\n"
        ".cfi_startproc simple\n.cfi_return_column 30\n.cfi_def_cfa 31, 0\n.cfi_undefined 30\n.skip "
        "16\n.cfi_endproc\n"
        ".popsection");

const uint64_t fake_aarch64_stack[FAKE_STACK_WORDS] = {
    SLOT(2),  CODE(STUB) + 12,     /* the native function */
    SLOT(12), CODE(COMPILED) + 16, /* the stub */
    0,        0,
    SLOT(12), BYTECODES, /* the compiled method */
    0,        AT(method),
    0,        SLOT(14),
    SLOT(14), CALL_STUB_RETURN, /* the interpreted one */
    0,        THREAD_START + 8, /* the call stub */
};

void fake_aarch64_fill(struct memory *memory)
{
    fake_jvm_fill(memory);
    memory->call_stub_return = CALL_STUB_RETURN;
    PUT(memory, CODE(COMPILED), NOP, 0xd10083ff, 0xa9017bfd, /* sub sp, sp, #32; stp x29, x30, [sp, #16] */
        BL(CODE(COMPILED) + 12, CODE(STUB)), 0xa9417bfd,
        0x910083ff,                  /* +16: ldp x29, x30, [sp, #16]; add sp, sp, #32 */
        0xeb2863ff, 0x54000048, RET, /* +24: cmp sp, x8; b.hi +36 */
        NOP, B(CODE(COMPILED) + 40, CODE(STUB)), BL(44, 52), NOP, 0x58000048,
        BR_X8);                                                            /* +52: ldr x8, TARGET */
    PUT(memory, CODE(STUB), PUSH_LINK, 0x910003fd, BLR_X8, POP_LINK, RET); /* with mov x29, sp */
    PUT(memory, METHOD_ENTRY, 0xa9bd5bf4, 0xa90033ff, /* stp x20, x22, [sp, #-48]!; stp xzr, x12, [sp] */
        0xa9027bfd, 0x910083fd,                       /* stp x29, x30, [sp, #32]; add x29, sp, #32 */
        0xa9014fff, 0xf85f83a9);                      /* stp xzr, x19, [sp, #16]; ldur x9, [x29, #-8] */
    PUT(memory, BYTECODES, 0xf8695aa9, 0xd61f0120,    /* ldr x9, [x21, w9, uxtw 3]; br x9 */
        0x910003bf, POP_LINK, ALIGN_SP, RET,          /* +8: mov sp, x29 */
        ALIGN_SP, 0xf9400268, BR_X8);                 /* +24: with ldr x8, [x19] */
    PUT(memory, CODE(CALL_STUB), BLR_X8);
    PUT(memory, LEAF, 0xd4000001, RET);
    PUT(memory, FRAMED, PUSH_LINK, BL(FRAMED + 4, LEAF));
    PUT(memory, SIGNAL_TRAMPOLINE, NOP, 0xd2801168, 0xd4000001);
    PUT(memory, THREAD_START, NOP, BL(THREAD_START + 4, FRAMED));
}
