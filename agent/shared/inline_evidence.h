/* Decides which inlined frames are supported at each byte of a compiled method. The agent and the reader from
 * outside both come through here. tests/stacks/inlining_oracle.c measures the rule.
 *
 * HotSpot needs its records at calls and safepoints to be right, and by default it has no others. Between two
 * of them, the code belongs to the scope that both share. The extra records of DebugNonSafepoints are only a
 * compiler's notes, so one counts only where it fits between the safepoints around it.
 *
 * "Between" follows the jumps in the machine code. If the next safepoint is not further on in the source than
 * the last one, a loop in any caller may have gone round, so the code belongs to the compiled method itself,
 * unless a poll shows which scope holds that loop. A wrong extra record that happens to fit is believed. */
#pragma once

#include "agent/shared/inlining.h"
#include "agent/shared/instructions.h"

/* Replaces the ranges of inlining_add by ranges that cover all of code, which has tree->code_size bytes. The
 * pc of a safepoint keeps its record. After a failure, only inlining_free may follow. */
int inline_evidence_apply(struct inlining *tree, const struct machine_code *code);
