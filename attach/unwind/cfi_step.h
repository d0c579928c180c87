/* Applies one of libdw's call frame rules to a frame's registers. */
#pragma once

#include <elfutils/libdw.h>

#include "attach/unwind/stack_copy.h"

enum cfi_result {
    CFI_FAILED,
    CFI_OUTERMOST, /* the rule says that there is no caller */
    CFI_CALLER,
    CFI_INTERRUPTED, /* a signal frame: the result is where the thread was, with all its registers */
};

/* Turns registers into the caller's. Of the others, only the set `preserved` stays known. *cfa is the
 * caller's stack pointer. */
enum cfi_result cfi_step(Dwarf_Frame *rule, struct stack_copy *stack, uint32_t preserved,
                         struct registers *registers, uint64_t *cfa, uint64_t *return_address);

#define BRIEF_RULE_SLOTS 5

/* Nearly every rule says that the CFA is a register plus a constant, and that some registers are saved at
 * constant distances from it. In this form it takes a twentieth of libdw's memory, and of its time. */
struct brief_rule {
    int32_t cfa_offset;
    uint8_t cfa_register;
    uint8_t link_register;           /* 0 unless the return address is still in it */
    int16_t slots[BRIEF_RULE_SLOTS]; /* the return address, then the preserved registers in order; 0 if not
                                        saved */
};

/* False if the rule has another form. */
bool cfi_abridge(Dwarf_Frame *rule, uint32_t preserved, struct brief_rule *brief);

/* As cfi_step, with the same set `preserved` as before. */
enum cfi_result cfi_step_briefly(const struct brief_rule *rule, struct stack_copy *stack, uint32_t preserved,
                                 struct registers *registers, uint64_t *cfa, uint64_t *return_address);
