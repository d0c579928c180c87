#include "agent/native_memory/hook_stubs.h"

#include <string.h>

#define TEXT(number) #number
#define NUMBER(macro) TEXT(macro)

/* Call frame information lets an exception from operator new pass, and a profiler too. */
#define BEGIN(name)                                                                                          \
    ".pushsection .text\n.balign 32\n.globl " name "\n.hidden " name "\n.type " name ", %function\n" name    \
    ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " name ", . - " name "\n.popsection\n"

#define STUB_SIZE 32
#define FOR_EACH_HOOK(code)                                                                                  \
    ".set .Loffset, 0\n.rept " NUMBER(HOOK_COUNT) "\n" code ".balign " NUMBER(                               \
        STUB_SIZE) "\n.set .Loffset, .Loffset + 32\n.endr\n"

_Static_assert(sizeof(struct hook) == 32, "the stubs step through the hooks by this");

struct hook hooks[HOOK_COUNT];

extern const char hook_stubs[] __attribute__((visibility("hidden")));

// clang-format off
#ifdef __x86_64__

__asm__(BEGIN("hook_stubs")
        FOR_EACH_HOOK("endbr64\n"
                      "lea hooks + .Loffset(%rip), %r8\n"
                      "jmp *(%r8)\n")
        END("hook_stubs")

        BEGIN("hook_save_caller")
        "endbr64\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "push %r15\n"
        "push %r14\n"
        "push %r13\n"
        "push %r12\n"
        "push %rbx\n"
        "mov %rsp, %r9\n"
        "and $-16, %rsp\n"
        "call hook_allocate\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        ".cfi_restore %rbp\n"
        "ret\n"
        END("hook_save_caller"));

#elif defined __aarch64__

/* "hint 34" is "bti c", which older assemblers do not know. */
__asm__(BEGIN("hook_stubs")
        FOR_EACH_HOOK("hint 34\n"
                      "adrp x4, hooks + .Loffset\n"
                      "add x4, x4, :lo12:hooks + .Loffset\n"
                      "ldr x16, [x4]\n"
                      "br x16\n")
        END("hook_stubs")

        BEGIN("hook_save_caller")
        "hint 34\n"
        "stp x29, x30, [sp, -96]!\n"
        ".cfi_def_cfa_offset 96\n"
        ".cfi_offset 29, -96\n"
        ".cfi_offset 30, -88\n"
        "mov x29, sp\n"
        "stp x19, x20, [sp, 16]\n"
        "stp x21, x22, [sp, 32]\n"
        "stp x23, x24, [sp, 48]\n"
        "stp x25, x26, [sp, 64]\n"
        "stp x27, x28, [sp, 80]\n"
        "mov x5, sp\n"
        "bl hook_allocate\n"
        "ldp x29, x30, [sp], 96\n"
        ".cfi_restore 29\n"
        ".cfi_restore 30\n"
        ".cfi_def_cfa_offset 0\n"
        "ret\n"
        END("hook_save_caller"));

#else

#define LACKS_STUBS
__asm__(BEGIN("hook_stubs") END("hook_stubs") BEGIN("hook_save_caller") END("hook_save_caller"));

#endif
// clang-format on

bool hook_stubs_exist(void)
{
#ifdef LACKS_STUBS
    return false;
#else
    return true;
#endif
}

uintptr_t hook_stub(const struct hook *hook)
{
    return (uintptr_t)hook_stubs + (uintptr_t)(hook - hooks) * STUB_SIZE;
}

struct hook *hook_of_stub(uintptr_t address)
{
    uintptr_t offset = address - (uintptr_t)hook_stubs;
    if (offset / STUB_SIZE >= HOOK_COUNT || offset % STUB_SIZE != 0)
        return NULL;
    return hooks[offset / STUB_SIZE].handler ? &hooks[offset / STUB_SIZE] : NULL;
}

/* The numbers are places among the registers that the walker has perf sample. */
void caller_registers(const struct caller *caller, uint64_t *registers)
{
#ifdef __aarch64__
    enum { X19 = 19, FP = 29, LR, SP, PC };
    memcpy(&registers[X19], caller->x19_to_x28, sizeof(caller->x19_to_x28));
    registers[LR] = caller->pc;
#else
    enum { RBX = 1, FP = 6, SP, PC, R12 = 13 };
    memcpy(&registers[R12], caller->r12_to_r15, sizeof(caller->r12_to_r15));
    registers[RBX] = caller->rbx;
#endif
    registers[FP] = caller->fp;
    registers[SP] = (uintptr_t)(caller + 1);
    registers[PC] = caller->pc;
}
