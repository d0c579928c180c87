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
