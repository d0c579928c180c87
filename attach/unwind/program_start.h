/* A program's first frame, `_start`. Older C libraries give it no call frame information that says so. */
#pragma once

#include "attach/unwind/native_code.h"

/* Whether pc is the return address of the call that the program's entry point makes. */
bool program_start_holds(struct native_code *code, pid_t pid, uint64_t pc);
